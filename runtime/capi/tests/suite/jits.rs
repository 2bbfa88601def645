//! Code that another JIT loaded.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use region::{Allocation, Protection};
use stackmap_llvm::inkwell::OptimizationLevel;
use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::inkwell::memory_manager::McjitMemoryManager;
use stackmap_llvm::inkwell::targets::CodeModel;
use stackmap_llvm::parse_ir;
use stackmap_runtime::{
    Case, Function, LoadOptions, Miss, Root, Runtime, SiteDescription, ValueType,
};

use crate::support::{Folder, source};

/// Gives each section its own pages, and remembers where they are.
#[derive(Clone)]
struct Sections {
    by_name: Rc<RefCell<HashMap<String, Allocation>>>,
    code: Rc<RefCell<Vec<Allocation>>>,
    finished_code: Protection,
}

impl std::fmt::Debug for Sections {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.by_name.borrow().keys()).finish()
    }
}

impl Sections {
    fn address(&self, name: &str) -> usize {
        self.by_name.borrow()[name].as_range().start
    }
}

impl McjitMemoryManager for Sections {
    fn allocate_code_section(&mut self, size: usize, _: u32, _: u32, _: &str) -> *mut u8 {
        let mut pages = region::alloc(size, Protection::READ_WRITE).unwrap();
        let start = pages.as_mut_ptr();
        self.code.borrow_mut().push(pages);
        start
    }

    fn allocate_data_section(
        &mut self,
        size: usize,
        _: u32,
        _: u32,
        name: &str,
        _: bool,
    ) -> *mut u8 {
        let mut by_name = self.by_name.borrow_mut();
        let pages = region::alloc(size, Protection::READ_WRITE).unwrap();
        by_name.entry(name.into()).insert_entry(pages).get_mut().as_mut_ptr()
    }

    fn finalize_memory(&mut self) -> Result<(), String> {
        for pages in self.code.borrow().iter() {
            // SAFETY: nothing is running in them.
            unsafe { region::protect(pages.as_ptr::<u8>(), pages.len(), self.finished_code) }
                .map_err(|error| error.to_string())?;
        }
        Ok(())
    }

    fn destroy(&mut self) {}
}

/// Compiles, registers and runs `plain`, with its code left under this protection.
fn run_in_mcjit(finished_code: Protection) -> Result<(), stackmap_runtime::Error> {
    let context = Context::create();
    let module = parse_ir(&context, source("ir/plain.ll").as_bytes(), "plain").unwrap();
    let sections = Sections { by_name: Rc::default(), code: Rc::default(), finished_code };
    let engine = module
        .create_mcjit_execution_engine_with_memory_manager(
            sections.clone(),
            OptimizationLevel::Default,
            CodeModel::JITDefault,
            false,
            false,
        )
        .unwrap();
    let plain = Function::from_address(engine.get_function_address("plain").unwrap());

    let objects = Arc::new([[0, 1, 2], [0, 10, 20]].map(|fields| fields.map(AtomicU64::new)));
    let [old, new] = [0, 1].map(|index| objects[index].as_ptr() as u64);
    let runtime = Runtime::new()?;
    let collect = runtime.define("collect", &[], move |call| {
        // SAFETY: both objects have the same layout.
        let relocate = |root: Root<'_>| unsafe { root.set(new) };
        call.mutator().stop_the_world(|world| world.for_each_root(relocate))?
    })?;
    let get = SiteDescription::patchpoint(32).anyreg().arguments(&[ValueType::Reference]);
    let options = LoadOptions::new()
        .describe(move |id| (id == 1).then(|| get.clone().returns(ValueType::I64)))
        // SAFETY: each object has that field.
        .on_miss(|miss: &Miss<'_>| unsafe { miss.add(Case::new().load(0, 8)) }.map(|_| 500_u64));
    let [stack_maps, eh_frame] =
        [".llvm_stackmaps", ".eh_frame"].map(|name| sections.address(name));
    // SAFETY: the engine has finished the code, and outlives the `unload` below.
    let code = unsafe { runtime.register_jit(stack_maps, eh_frame, None, &options) }?;

    // SAFETY: it takes an object and a runtime function.
    let run = || unsafe { runtime.attach()?.call(&plain, &[old, collect.address() as u64]) };
    assert_eq!((run()?, run()?), (520, 30));
    objects[1][1].store(11, Relaxed);
    assert_eq!((run()?, code.sites()[0].count()), (31, 1));
    let pages = region::query(plain.address() as *const u8).unwrap();
    assert_eq!(pages.protection(), finished_code);
    code.unload()
}

#[test]
fn mcjit_code_has_roots_and_caches_and_keeps_its_protection() {
    run_in_mcjit(Protection::READ_EXECUTE).unwrap();
    run_in_mcjit(Protection::READ_WRITE_EXECUTE).unwrap();
}

#[test]
fn code_that_is_not_finalized_is_refused() {
    let error = run_in_mcjit(Protection::READ_WRITE).unwrap_err();
    assert!(error.to_string().contains("after it is finalized"), "{error}");
}

#[test]
fn orc_code_has_roots_and_caches() {
    let folder = Folder::new();
    folder.compile("unit");
    let output = folder.run(
        "llc-$LLVM -filetype=obj -relocation-model=pic ir/plain.ll -o plain.o
         cc $CFLAGS -c c/jit.c
         c++ $(llvm-config-$LLVM --cxxflags) c/orc.cpp jit.o $(llvm-config-$LLVM --ldflags --libs) $LIBS
         ./a.out unit.o unit
         ./a.out plain.o plain",
    );
    assert_eq!(output, "ran with a site table\nran without a site table\n");
}
