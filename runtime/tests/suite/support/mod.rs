pub mod build;
pub mod carry;
pub mod cases;
pub mod heap;
pub mod interpreter;
pub mod natives;
pub mod printer;
pub mod process;
pub mod program;
pub mod scalar;

use std::time::{Duration, Instant};

use stackmap_runtime::{Code, Error, ErrorKind, LoadOptions, Mutator, Runtime, Site};

pub use build::Build;

/// A runtime with this thread attached.
pub struct Vm {
    pub runtime: Runtime,
    pub mutator: Mutator,
}

impl Vm {
    pub fn new() -> Self {
        Self::on(&Runtime::new().unwrap())
    }

    pub fn with(options: stackmap_runtime::Options) -> Self {
        Self::on(&Runtime::with_options(options).unwrap())
    }

    pub fn on(runtime: &Runtime) -> Self {
        Self { runtime: runtime.clone(), mutator: runtime.attach().unwrap() }
    }

    #[track_caller]
    pub fn load(&self, object: &[u8], options: &LoadOptions) -> Code {
        self.try_load(object, options).unwrap()
    }

    pub fn try_load(&self, object: &[u8], options: &LoadOptions) -> Result<Code, Error> {
        unsafe { self.runtime.load(object, options) }
    }

    #[track_caller]
    pub fn call(&self, code: &Code, name: &str, arguments: &[u64]) -> u64 {
        self.try_call(code, name, arguments).unwrap()
    }

    pub fn try_call(&self, code: &Code, name: &str, arguments: &[u64]) -> Result<u64, Error> {
        unsafe { self.mutator.call(&code.function(name)?, arguments) }
    }
}

#[track_caller]
pub fn site(code: &Code, id: u64) -> Site {
    code.sites().into_iter().find(|site| site.id() == id).unwrap()
}

pub fn address<T: ?Sized>(value: &T) -> u64 {
    std::ptr::from_ref(value).expose_provenance() as u64
}

pub fn word_at(address: u64) -> u64 {
    unsafe { std::ptr::with_exposed_provenance::<u64>(address as usize).read() }
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, Error>, kind: ErrorKind, words: &[&str]) {
    let Err(error) = result else { panic!("expected {kind:?}, but it succeeded") };
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "{word:?} is not in: {error}");
    }
}

#[track_caller]
pub fn wait_until(mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::yield_now();
    }
}

/// Fails the whole run, rather than hang it, if `work` deadlocks.
pub fn within_a_minute<R>(work: impl FnOnce() -> R) -> R {
    let (finished, watched) = std::sync::mpsc::channel::<()>();
    let test = std::thread::current();
    std::thread::spawn(move || {
        if watched.recv_timeout(Duration::from_secs(60))
            == Err(std::sync::mpsc::RecvTimeoutError::Timeout)
        {
            std::io::Write::write_all(
                &mut std::io::stderr(),
                format!("{:?} hangs\n", test.name()).as_bytes(),
            )
            .unwrap();
            std::process::abort();
        }
    });
    let result = work();
    drop(finished);
    result
}

/// Runs a closure when it is dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

/// The size of a stress run: `short`, unless `./dev stress` has set this variable.
pub fn scale(variable: &str, short: u64) -> u64 {
    std::env::var(variable).map_or(short, |number| number.parse().unwrap())
}
