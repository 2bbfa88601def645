//! Whatever can reach code either keeps it, or is closed with it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex};

use stackmap_runtime::{
    Call, Case, Code, Error, ErrorKind, Function, LazyStub, LoadOptions, Options, Reply, Runtime,
    ValueType,
};

use crate::support::heap::Heap;
use crate::support::{Build, OnDrop, Vm, assert_refused, scale, site};

/// `own` gives the number in its variable, so that code which has taken another's place shows.
const MODULE: &str = r#"
@number = global i64 0
@theirs = external global i64
declare i64 @callee()
declare void @meanwhile() "stackmap-runtime"
define i64 @own() { %n = load i64, ptr @number  ret i64 %n }
define i64 @read() { %n = load i64, ptr @theirs  ret i64 %n }
define i64 @call() MANAGED { %n = call i64 @callee()  ret i64 %n }
define i64 @send() MANAGED { %n = call i64 null() ID(1) BYTES(48)  ret i64 %n }
define i64 @hold() MANAGED { call void @meanwhile()  %n = load volatile i64, ptr @number  ret i64 %n }"#;

/// What a miss or a stub with no code gives.
const NOBODY: u64 = 0;
static NOBODYS_NUMBER: u64 = NOBODY;

extern "C" fn nobody() -> u64 {
    NOBODY
}

fn nobodys_function() -> Function {
    Function::from_address(nobody as extern "C" fn() -> u64 as usize)
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Target {
    Nobody,
    Module(usize),
    Stub(usize),
}

struct ModelModule {
    code: Option<Code>,
    own: Function,
    callee: Target,
    variable: Option<usize>,
    case: Target,
    frames: usize,
}

struct ModelStub {
    handle: Option<LazyStub>,
    function: Function,
    target: Target,
}

/// Handles, beside what they should do. A module's number is one more than its index.
struct Model {
    runtime: Runtime,
    object: Arc<[u8]>,
    random: fastrand::Rng,
    modules: Vec<ModelModule>,
    stubs: Vec<ModelStub>,
}

impl Model {
    fn is_loaded(&self, index: usize) -> bool {
        let is_linked = |user: usize| {
            let module = &self.modules[user];
            module.callee == Target::Module(index) || module.variable == Some(index)
        };
        let module = &self.modules[index];
        let mut users = (index + 1..self.modules.len()).filter(|&user| is_linked(user));
        module.code.is_some() || module.frames > 0 || users.any(|user| self.is_loaded(user))
    }

    fn is_open(&self, target: Target) -> bool {
        match target {
            Target::Nobody => true,
            Target::Module(index) => self.modules[index].code.is_some(),
            Target::Stub(index) => {
                let mut users =
                    (0..self.modules.len()).filter(|&it| self.modules[it].callee == target);
                self.stubs[index].handle.is_some() || users.any(|user| self.is_loaded(user))
            }
        }
    }

    /// The result of a call by a way that closes with its target.
    fn result_of(&self, target: Target) -> u64 {
        match target {
            _ if !self.is_open(target) => NOBODY,
            Target::Nobody => NOBODY,
            Target::Module(index) => index as u64 + 1,
            Target::Stub(index) => self.result_of(self.stubs[index].target),
        }
    }

    fn function(&self, target: Target) -> Function {
        match target {
            Target::Nobody => nobodys_function(),
            Target::Module(index) => self.modules[index].own.clone(),
            Target::Stub(index) => self.stubs[index].function.clone(),
        }
    }

    fn some_module(&mut self) -> Option<usize> {
        let held =
            Vec::from_iter((0..self.modules.len()).filter(|&it| self.modules[it].code.is_some()));
        self.random.choice(held)
    }

    fn some_stub(&mut self, below: usize) -> Option<usize> {
        self.random.choice(Vec::from_iter((0..below).filter(|&it| self.stubs[it].handle.is_some())))
    }

    fn some_target(&mut self, stubs_below: usize) -> Target {
        let module = self.some_module().map(Target::Module);
        let stub = self.some_stub(stubs_below).map(Target::Stub);
        self.random.choice([module, stub]).flatten().unwrap_or(Target::Nobody)
    }

    /// Half of the time, as a bare address.
    fn handle_to(&mut self, target: Target) -> Function {
        let function = self.function(target);
        if self.random.bool() { function } else { function.address().into() }
    }

    fn load(&mut self) {
        let (callee, variable) = (self.some_target(self.stubs.len()), self.some_module());
        let number_of = |index: usize| self.modules[index].code.as_ref().unwrap().symbol("number");
        let theirs =
            variable.map_or((&raw const NOBODYS_NUMBER).addr(), |it| number_of(it).unwrap());
        let options = LoadOptions::new()
            .symbol("callee", self.function(callee).address())
            .symbol("theirs", theirs)
            .on_miss(|_| NOBODY);
        let code = unsafe { self.runtime.load(&self.object, &options) }.unwrap();
        let number = std::ptr::with_exposed_provenance_mut::<u64>(code.symbol("number").unwrap());
        unsafe { number.write(self.modules.len() as u64 + 1) };
        let own = code.function("own").unwrap();
        let case = Target::Nobody;
        self.modules.push(ModelModule { code: Some(code), own, callee, variable, case, frames: 0 });
    }

    fn change(&mut self) {
        let (module, stub) = (self.some_module(), self.some_stub(self.stubs.len()));
        match (self.random.u8(..7), module, stub) {
            (0, ..) => {
                let compile = |_: &Call<'_>| Ok::<_, Error>(nobodys_function());
                let stub = unsafe { self.runtime.lazy_stub(&[], compile) }.unwrap();
                let function = stub.function();
                self.stubs.push(ModelStub { handle: Some(stub), function, target: Target::Nobody });
            }
            (1, Some(module), _) => self.modules[module].code = None,
            (2, _, Some(stub)) => self.stubs[stub].handle = None,
            (3, _, Some(stub)) => {
                let target = self.some_target(stub);
                let function = self.handle_to(target);
                unsafe { self.stubs[stub].handle.as_ref().unwrap().set_target(&function) }.unwrap();
                self.stubs[stub].target = target;
            }
            (4, Some(module), _) => {
                let target = self.some_target(self.stubs.len());
                let function = self.handle_to(target);
                let site = site(self.modules[module].code.as_ref().unwrap(), 1);
                site.reset().unwrap();
                unsafe { site.add(Case::new().call(function)) }.unwrap();
                self.modules[module].case = target;
            }
            _ => self.load(),
        }
    }

    fn check(&self) {
        let vm = Vm::on(&self.runtime);
        let loaded = (0..self.modules.len()).filter(|&index| self.is_loaded(index));
        assert_eq!(self.runtime.status().modules, loaded.count());
        let modules = (0..self.modules.len()).map(Target::Module);
        for target in modules.chain((0..self.stubs.len()).map(Target::Stub)) {
            let result = unsafe { vm.mutator.call(&self.function(target), &[]) };
            let expected = self.is_open(target).then(|| self.result_of(target));
            assert_eq!(
                result.map_err(|error| error.kind()),
                expected.ok_or(ErrorKind::Invalidated)
            );
        }
        for module in &self.modules {
            let Some(code) = &module.code else { continue };
            let linked = match module.callee {
                Target::Module(index) => index as u64 + 1,
                other => self.result_of(other),
            };
            let variable = module.variable.map_or(NOBODY, |index| index as u64 + 1);
            let results = ["call", "read", "send"].map(|name| vm.call(code, name, &[]));
            assert_eq!(results, [linked, variable, self.result_of(module.case)]);
        }
    }
}

/// Some of the steps are taken under a frame of one of the modules.
fn take_steps(model: &Mutex<Model>, count: usize) {
    for _ in 0..count {
        let mut locked = model.lock().unwrap();
        locked.change();
        locked.check();
        let Some(index) = locked.some_module().filter(|_| count > 3 && locked.random.u8(..4) == 0)
        else {
            continue;
        };
        locked.modules[index].frames += 1;
        let hold = locked.modules[index].code.as_ref().unwrap().function("hold").unwrap();
        let vm = Vm::on(&locked.runtime);
        drop(locked);
        assert_eq!(unsafe { vm.mutator.call(&hold, &[]) }.unwrap(), index as u64 + 1);
        model.lock().unwrap().modules[index].frames -= 1;
        model.lock().unwrap().check();
    }
}

#[test]
fn handles_of_every_kind_are_made_linked_and_dropped_in_any_order() {
    let object: Arc<[u8]> = Build::usual().toolkit(MODULE).into();
    for seed in 0..scale("STRESS_PROGRAMS", 40) {
        let vm = Vm::new();
        let (runtime, object, random) =
            (vm.runtime.clone(), object.clone(), fastrand::Rng::with_seed(seed));
        let model =
            Arc::new(Mutex::new(Model { runtime, object, random, modules: vec![], stubs: vec![] }));
        let inner = Arc::downgrade(&model);
        vm.runtime
            .define("meanwhile", &[], move |_| take_steps(&inner.upgrade().unwrap(), 3))
            .unwrap();
        let empty = vm.runtime.status().code_bytes;
        take_steps(&model, 30);
        drop(model);
        assert_eq!((vm.runtime.status().modules, vm.runtime.status().code_bytes), (0, empty));
    }
}

const ONE: &str = "define i64 @f() { ret i64 1 }";

#[test]
fn a_stub_that_its_own_compiler_drops_does_not_run_freed_code() {
    let (vm, object) = (Vm::new(), Build::usual().toolkit(ONE));
    let (handle, successor) = (Arc::new(Mutex::new(None::<LazyStub>)), Arc::new(Mutex::new(None)));
    let take_its_place = {
        let (runtime, successor) = (vm.runtime.clone(), successor.clone());
        let object = Build::usual().toolkit(&ONE.replace('1', "666"));
        OnDrop(move || {
            *successor.lock().unwrap() = Some(Vm::on(&runtime).load(&object, &LoadOptions::new()))
        })
    };
    let (owned, runtime, own_handle) =
        ((Mutex::new(None), take_its_place), vm.runtime.clone(), handle.clone());
    let compile = move |_: &Call<'_>| {
        let (code, _) = &owned;
        own_handle.lock().unwrap().take();
        code.lock()
            .unwrap()
            .insert(Vm::on(&runtime).load(&object, &LoadOptions::new()))
            .function("f")
    };
    let stub = unsafe { vm.runtime.lazy_stub(&[], compile) }.unwrap();
    let function = handle.lock().unwrap().insert(stub).function();
    assert_refused(
        unsafe { vm.mutator.call(&function, &[]) },
        ErrorKind::Invalidated,
        &["dropped"],
    );
    assert!(successor.lock().unwrap().is_some());
}

fn empty_stub(runtime: &Runtime) -> LazyStub {
    unsafe { runtime.lazy_stub(&[], |_| Ok::<_, Error>(nobodys_function())) }.unwrap()
}

#[test]
fn stubs_cannot_lead_round_in_a_circle() {
    let runtime = Runtime::new().unwrap();
    let (first, second) = (empty_stub(&runtime), empty_stub(&runtime));
    unsafe { first.set_target(&second.function()) }.unwrap();
    assert_refused(
        unsafe { second.set_target(&first.function()) },
        ErrorKind::BadCase,
        &["itself"],
    );
}

#[test]
fn a_long_chain_of_owners_is_dropped_without_recursion() {
    let runtime = Runtime::new().unwrap();
    let empty = runtime.status().code_bytes;
    let chain = (0..20_000).fold(empty_stub(&runtime), |next, _| {
        unsafe { runtime.lazy_stub(&[], move |_| Ok::<_, Error>(next.function())) }.unwrap()
    });
    drop(chain);
    assert_eq!(runtime.status().code_bytes, empty);
}

#[test]
fn a_reference_that_define_did_not_list_is_a_root_all_the_same() {
    const IR: &str = r#"declare REF @host(i64, double, REF) "stackmap-runtime"
define i64 @f(REF %x) MANAGED {
  %y = call REF @host(i64 0, double 1.0, REF %x)
  %value = load i64, REF %y
  ret i64 %value
}"#;
    extern "C" fn last(_: u64, _: f64, reference: u64) -> u64 {
        reference
    }
    let (vm, heap) = (Vm::new(), Heap::default());
    let object = heap.allocate(42, 0);
    let host = move |call: &Call<'_>| {
        assert_eq!(call.arguments().len(), 1);
        heap.collect(call.mutator()).unwrap();
        Reply::forward(last as extern "C" fn(u64, f64, u64) -> u64 as usize)
    };
    vm.runtime.define("host", &[ValueType::I64], host).unwrap();
    let code = vm.load(&Build::usual().toolkit(IR), &LoadOptions::new());
    assert_eq!(vm.call(&code, "f", &[object]), 42);
}

#[test]
fn a_reply_of_nothing_is_zero() {
    let vm = Vm::new();
    let nothing = vm.runtime.define("nothing", &[], |_| ()).unwrap();
    for ty in [ValueType::I64, ValueType::F64] {
        let junk = [7_u64.into(), 7.5_f64.into()];
        assert_eq!(unsafe { vm.mutator.call_typed(&nothing, &junk, ty) }.unwrap().bits(), 0);
    }
}

#[test]
fn a_forward_to_a_callee_that_has_just_gone_is_looked_up_again() {
    const SEND: &str =
        "define i64 @send() MANAGED { %n = call i64 null() ID(1) BYTES(48)  ret i64 %n }";
    let (vm, object) = (Vm::new(), Build::usual().toolkit(ONE));
    let (runtime, lookups, kept) = (vm.runtime.clone(), AtomicU64::new(0), Mutex::new(None));
    // Two lookups in three find a method that another thread then drops.
    let look_up = Arc::new(move || {
        let code = Vm::on(&runtime).load(&object, &LoadOptions::new());
        let method = code.function("f").unwrap();
        match lookups.fetch_add(1, Relaxed) % 3 {
            2 => *kept.lock().unwrap() = Some(code),
            _ => std::thread::spawn(|| drop(code)).join().unwrap(),
        }
        Reply::forward(method)
    });
    let for_misses = look_up.clone();
    let code =
        vm.load(&Build::usual().toolkit(SEND), &LoadOptions::new().on_miss(move |_| for_misses()));
    assert_eq!(vm.call(&code, "send", &[]), 1);
    assert_eq!(site(&code, 1).count(), 3);
    let dispatch = vm.runtime.define("dispatch", &[], move |_| look_up()).unwrap();
    assert_eq!(unsafe { vm.mutator.call(&dispatch, &[]) }.unwrap(), 1);
}

#[test]
fn a_sleeping_thread_holds_back_only_the_code_that_it_is_in() {
    let vm = Vm::with(Options::new().code_limit(1 << 16));
    let turn = Arc::new(Barrier::new(2));
    let sleepers_turn = turn.clone();
    let sleep = move |call: &Call<'_>| {
        call.mutator().blocking(|| (0..2).for_each(|_| _ = sleepers_turn.wait()))
    };
    vm.runtime.define("meanwhile", &[], sleep).unwrap();
    let options = LoadOptions::new().symbol("callee", 0).symbol("theirs", 0);
    let slept_in = vm.load(&Build::usual().toolkit(MODULE), &options);
    let (runtime, hold) = (vm.runtime.clone(), slept_in.function("hold").unwrap());
    let sleeper =
        std::thread::spawn(move || unsafe { runtime.attach().unwrap().call(&hold, &[]) }.unwrap());
    turn.wait();
    drop(slept_in);
    let object = Build::usual().toolkit(ONE);
    for _ in 0..2000 {
        assert_eq!(vm.call(&vm.load(&object, &LoadOptions::new()), "f", &[]), 1);
        assert_eq!(vm.runtime.status().modules, 1);
    }
    turn.wait();
    sleeper.join().unwrap();
    assert_eq!(vm.runtime.status().modules, 0);
}

#[test]
fn a_walk_forgets_freed_code_however_much_went_since_the_last() {
    const IR: &str = r#"declare i64 @depth() "stackmap-runtime"
define i64 @NAME() MANAGED { %n = call i64 @depth()  %m = add i64 %n, 1  ret i64 %m }"#;
    let (vm, names) = (Vm::new(), Arc::new(Mutex::new(Vec::new())));
    let seen = names.clone();
    let walk = move |call: &Call<'_>| {
        call.mutator().for_each_frame(|frame| {
            seen.lock().unwrap().push(frame.function_name().unwrap().to_owned())
        })
    };
    vm.runtime.define("depth", &[], walk).unwrap();
    let objects = ["a", "b"].map(|name| (name, Build::usual().toolkit(&IR.replace("NAME", name))));
    for unwalked in [0, 1, 1500] {
        for (name, object) in &objects {
            vm.call(&vm.load(object, &LoadOptions::new()), name, &[]);
            assert_eq!(names.lock().unwrap().pop().unwrap(), *name);
            (0..unwalked).for_each(|_| drop(vm.load(object, &LoadOptions::new())));
        }
    }
}
