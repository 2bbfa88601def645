//! Reads a site's cases back, and sizes a site from sample cases.

use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;

use stackmap_runtime::Case;

use crate::boundary::{Mirror, array, required};
use crate::entry::entry;
use crate::error::{Result, stackmap_error_kind};
use crate::site::{read_case, stackmap_site, stackmap_site_case};
use crate::value::{stackmap_value_type, types};

/// One of a site's cases, as it is now.
#[repr(C)]
pub struct stackmap_cached_case {
    /// What `STACKMAP_LABELLED` gave it, or zero.
    label: u64,
    /// False unless the site is counting, and for a case in a megamorphic site's table.
    has_hits: bool,
    /// Threads that hit together may lose counts.
    hits: u64,
    /// One line for each thing that it does.
    text: *const c_char,
    /// The instructions that it alone makes with the site's registers, at the site's address.
    machine_code: *const u8,
    machine_code_bytes: usize,
}

/// Visits the site's cases, as type feedback for a compiler. Those of a table that it shares are
/// among them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_site_cases(
    site: Option<&stackmap_site>,
    visit: Option<unsafe extern "C" fn(data: *mut c_void, cached: &stackmap_cached_case)>,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(site, visit);
        for cached in site.0.cases()? {
            let text = CString::new(cached.case.to_string()).expect("it is words and numbers");
            let theirs = stackmap_cached_case {
                label: cached.case.label(),
                has_hits: cached.hits.is_some(),
                hits: cached.hits.unwrap_or(0),
                text: text.as_ptr(),
                machine_code: cached.machine_code.as_ptr(),
                machine_code_bytes: cached.machine_code.len(),
            };
            // SAFETY: the caller gave the callback for this.
            unsafe { visit(data, &theirs) };
        }
        Ok(())
    })
}

/// Starts to count each case's hits from zero, or stops. Counting adds an increment to each hit.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_site_count_hits(
    site: Option<&stackmap_site>,
    counts_hits: bool,
) -> stackmap_error_kind {
    entry(|| {
        required!(site);
        Ok(site.0.count_hits(counts_hits)?)
    })
}

/// Gives the bytes in which a site of this signature holds these cases inline, on this machine,
/// whichever registers it gets. Each case's `site` is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_case_bytes_for(
    cases: *const stackmap_site_case<'_>,
    case_count: usize,
    parameters: *const MaybeUninit<stackmap_value_type>,
    parameter_count: usize,
    result: MaybeUninit<stackmap_value_type>,
    bytes: Option<&mut MaybeUninit<u32>>,
) -> stackmap_error_kind {
    // SAFETY: the caller passes arrays.
    entry(|| unsafe {
        required!(bytes);
        let parameters = types(parameters, parameter_count, "parameters")?;
        let cases = array(cases, case_count, "cases")?.iter();
        let cases = cases.map(|case| read_case(case.steps, case.step_count));
        let cases = cases.collect::<Result<Vec<_>>>()?;
        bytes.write(Case::bytes_for(&cases, &parameters, Mirror::to_rust(result, "result")?)?);
        Ok(())
    })
}
