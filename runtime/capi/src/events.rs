//! The runtime's log.

use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;

use log::{Level, Log, Metadata, Record};

use crate::boundary::{Data, Mirror, mirror, required};
use crate::entry::entry;
use crate::error::{bad_argument, stackmap_error_kind};

/// Which events are reported. Each level includes those before it.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_event_level {
    /// A pause is kept waiting, or code memory has run out.
    STACKMAP_EVENT_WARN = 0,
    /// Loads, changes of a site's state, pauses, invalidations and deoptimizations.
    STACKMAP_EVENT_DEBUG = 1,
    /// Each miss and each patch.
    STACKMAP_EVENT_TRACE = 2,
}

mirror! {
    stackmap_event_level, Level,
    STACKMAP_EVENT_WARN => Level::Warn,
    STACKMAP_EVENT_DEBUG => Level::Debug,
    STACKMAP_EVENT_TRACE => Level::Trace,
}

struct Logger {
    report: unsafe extern "C" fn(*mut c_void, *const c_char, *const c_char),
    data: Data,
}

impl Log for Logger {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        let for_c = |text: String| CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default();
        let [target, message] = [record.target().into(), record.args().to_string()].map(for_c);
        // SAFETY: the promise made to `stackmap_report_events`.
        unsafe { (self.report)(self.data.pointer(), target.as_ptr(), message.as_ptr()) };
    }

    fn flush(&self) {}
}

/// From now on, gives `report` the events of every runtime, such as `stackmap::pause` and a sentence.
/// It can be set only once. It runs on any thread, often under the runtime's lock, so it must not
/// call this library or wait for an attached thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_report_events(
    level: MaybeUninit<stackmap_event_level>,
    report: Option<
        unsafe extern "C" fn(data: *mut c_void, target: *const c_char, message: *const c_char),
    >,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(report);
        let level: Level = Mirror::to_rust(level, "level")?;
        // SAFETY: there is nothing to release.
        let logger = Logger { report, data: unsafe { Data::new(data, None) } };
        log::set_boxed_logger(Box::new(logger))
            .map_err(|_| bad_argument("events are being reported already"))?;
        log::set_max_level(level.to_level_filter());
        Ok(())
    })
}
