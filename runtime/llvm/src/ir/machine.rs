//! Runs LLVM's passes and code generator, and keeps their errors from ending the process.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_void};

use inkwell::OptimizationLevel;
use inkwell::llvm_sys::LLVMDiagnosticSeverity;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMDiagnosticInfoRef;
use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
use inkwell::llvm_sys::target_machine::LLVMSetTargetMachineGlobalISel;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{
    CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple,
};
use parking_lot::{Once, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::{Draft, borrow_bytes};

/// Proof that LLVM's process-wide options have the wanted values, and keep them until it drops.
pub(crate) struct ProcessOptions {
    _held: RwLockReadGuard<'static, Option<bool>>,
}

impl ProcessOptions {
    /// With `None`, where roots go does not matter to the caller.
    pub(crate) fn hold(roots_in_registers: Option<bool>) -> Self {
        /// Whether roots go in registers, once the options have been set at all.
        static CURRENT: RwLock<Option<bool>> = RwLock::new(None);

        let current = CURRENT.read();
        let is_suitable = |set: bool| roots_in_registers.is_none_or(|wanted| wanted == set);
        if current.is_some_and(is_suitable) {
            return Self { _held: current };
        }
        drop(current);
        let mut current = CURRENT.write();
        let roots_in_registers = roots_in_registers.or(*current).unwrap_or(false);
        let mut options = vec![
            c"stackmap-llvm",
            // Working out a patchpoint's live-out registers crashes LLVM on ordinary code.
            c"-enable-patchpoint-liveness=false",
            // The upgrade makes the parser abort on an invalid module that has debug information.
            c"-disable-auto-upgrade-debug-info=true",
        ];
        if roots_in_registers {
            options.push(c"-max-registers-for-gc-values=4");
            options.push(c"-fixup-allow-gcptr-in-csr=true");
        } else if *current == Some(true) {
            options.push(c"-max-registers-for-gc-values=0");
            options.push(c"-fixup-allow-gcptr-in-csr=false");
        }
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: these are static C strings, and the write lock keeps this crate's other
        // compilations from reading the options meanwhile.
        unsafe {
            LLVMParseCommandLineOptions(options.len() as i32, options.as_ptr(), c"".as_ptr())
        };
        *current = Some(roots_in_registers);
        Self { _held: RwLockWriteGuard::downgrade(current) }
    }
}

/// A code generator for one processor and level.
pub(crate) struct Machine {
    inner: TargetMachine,
    /// The target's data layout, with references marked as having no stable address.
    layout_for_passes: CString,
}

// SAFETY: a target machine belongs to no context or thread, and this one has a single owner.
unsafe impl Send for Machine {}

extern "C" fn collect_errors(diagnostic: LLVMDiagnosticInfoRef, errors: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic, and `errors` is the list that `catching_errors`
    // keeps alive while this handler is installed. The text is copied before it is freed.
    unsafe {
        if matches!(LLVMGetDiagInfoSeverity(diagnostic), LLVMDiagnosticSeverity::LLVMDSError) {
            let text = LLVMGetDiagInfoDescription(diagnostic);
            let errors = &*errors.cast::<RefCell<Vec<String>>>();
            errors.borrow_mut().push(CStr::from_ptr(text).to_string_lossy().into_owned());
            LLVMDisposeMessage(text);
        }
    }
}

/// Without a handler, LLVM exits the process at its first error.
fn catching_errors<T>(
    draft: &Draft<'_>,
    work: impl FnOnce() -> Result<T, inkwell::support::LLVMString>,
) -> Result<T, String> {
    let errors = RefCell::new(Vec::<String>::new());
    let context = draft.module().context();
    // SAFETY: the context is live, and gets its old handler back before `errors` goes away.
    // `work` only calls into LLVM, so it does not unwind.
    let result = unsafe {
        let handler = LLVMContextGetDiagnosticHandler(context);
        let data = LLVMContextGetDiagnosticContext(context);
        let list = (&raw const errors).cast_mut().cast();
        LLVMContextSetDiagnosticHandler(context, Some(collect_errors), list);
        let result = work();
        LLVMContextSetDiagnosticHandler(context, handler, data);
        result
    };
    match errors.into_inner().into_iter().next() {
        Some(error) => Err(error),
        None => result.map_err(|message| message.to_string_lossy().into_owned()),
    }
}

impl Machine {
    pub(crate) fn new(
        triple: &str,
        cpu: &str,
        features: &str,
        level: OptimizationLevel,
    ) -> Option<Self> {
        static TARGETS: Once = Once::new();
        TARGETS.call_once(|| {
            Target::initialize_x86(&InitializationConfig::default());
            Target::initialize_aarch64(&InitializationConfig::default());
        });
        let triple = TargetTriple::create(triple);
        let target = Target::from_triple(&triple).ok()?;
        let relocations = RelocMode::PIC;
        let model = CodeModel::Small;
        let inner =
            target.create_target_machine(&triple, cpu, features, level, relocations, model)?;
        // SAFETY: the machine is live. GlobalISel would only give up at the first site.
        unsafe { LLVMSetTargetMachineGlobalISel(inner.as_mut_ptr(), 0) };
        let layout = inner.get_target_data().get_data_layout();
        let layout_for_passes =
            CString::new([layout.as_str().to_bytes(), b"-ni:1"].concat()).ok()?;
        Some(Self { inner, layout_for_passes })
    }

    pub(crate) fn layout_text(&self) -> &CStr {
        &self.layout_for_passes
    }

    /// Gives the draft this machine's triple and data layout.
    pub(crate) fn adopt(&self, draft: &mut Draft<'_>) {
        draft.module.set_triple(&self.inner.get_triple());
        // SAFETY: the module is live, and the layout is LLVM's own with a valid suffix.
        unsafe { LLVMSetDataLayout(draft.module.as_mut_ptr(), self.layout_for_passes.as_ptr()) }
    }

    pub(crate) fn run_passes(
        &self,
        draft: &mut Draft<'_>,
        pipeline: &str,
        _: &ProcessOptions,
    ) -> Result<(), String> {
        let options = PassBuilderOptions::create();
        catching_errors(draft, || draft.module.run_passes(pipeline, &self.inner, options))
    }

    pub(crate) fn emit(&self, draft: Draft<'_>, _: &ProcessOptions) -> Result<Vec<u8>, String> {
        let emit = || self.inner.write_to_memory_buffer(&draft.module, FileType::Object);
        let buffer = catching_errors(&draft, emit)?;
        let raw = buffer.as_mut_ptr();
        // SAFETY: the buffer is live and unchanged until its bytes have been copied.
        Ok(unsafe { borrow_bytes(LLVMGetBufferStart(raw), LLVMGetBufferSize(raw)) }.to_vec())
    }
}
