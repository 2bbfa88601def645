//! The thread that runs LLVM, while the program goes on in the interpreter or in older code.

use std::mem::ManuallyDrop;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::inkwell::module::Module;
use stackmap_llvm::{Compiler, Level, Options};

use crate::error::{Error, Result};

/// The translator has already removed repeated checks and loads, so little is left to do.
const PASSES: &str = "function(early-cse,simplifycfg,adce)";

/// A module, with the context that only it uses.
pub struct Job {
    module: ManuallyDrop<Module<'static>>,
    context: *mut Context,
}

// SAFETY: a context may change threads along with all that refers to it, which is the module.
unsafe impl Send for Job {}

impl Job {
    pub fn build<T>(build: impl for<'c> FnOnce(&'c Context, &Module<'c>) -> T) -> (Self, T) {
        let owner = Box::into_raw(Box::new(Context::create()));
        // SAFETY: the context lives until the job is dropped, and `build` cannot keep it.
        let context = unsafe { &*owner };
        let job = Self { module: ManuallyDrop::new(context.create_module("lox")), context: owner };
        let result = build(context, &job.module);
        (job, result)
    }

    pub fn compile_quickly(self, compiler: &Compiler) -> Result<Vec<u8>> {
        compiler.compile_quickly(&self.module).map_err(Error::fatal)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // SAFETY: neither is used again, and the module goes first.
        unsafe {
            ManuallyDrop::drop(&mut self.module);
            drop(Box::from_raw(self.context));
        }
    }
}

/// What the two back ends share.
pub fn options() -> Options {
    Options::host().stack_checks(true)
}

/// An object file, and how long it took.
pub type Output = Result<(Vec<u8>, Duration)>;

pub struct Worker {
    jobs: Sender<Job>,
    outputs: Receiver<Output>,
}

impl Worker {
    pub fn spawn() -> Result<Self> {
        let ((jobs, inbox), (outbox, outputs)) = (channel::<Job>(), channel());
        let work = move || {
            let compiler = Compiler::new(options().level(Level::O1).pipeline(PASSES));
            for job in inbox {
                let started = Instant::now();
                let compiler = compiler.as_ref().map_err(Error::fatal);
                let object = compiler
                    .and_then(|compiler| compiler.compile(&job.module).map_err(Error::fatal));
                let _ = outbox.send(object.map(|object| (object, started.elapsed())));
            }
        };
        let thread = std::thread::Builder::new().name("compiler".into()).stack_size(64 << 20);
        thread
            .spawn(work)
            .map_err(|error| Error::fatal(format!("Could not start the compiler: {error}.")))?;
        Ok(Self { jobs, outputs })
    }

    pub fn submit(&self, job: Job) {
        self.jobs.send(job).expect("the compiler thread is running");
    }

    pub fn finished(&self, wait: bool) -> Option<Output> {
        if wait { self.outputs.recv().ok() } else { self.outputs.try_recv().ok() }
    }
}
