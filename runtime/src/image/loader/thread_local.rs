//! The host's thread-local variables, which loaded code finds from the thread pointer.

use crate::arch;
use crate::os::MappedFile;

/// The distance from the thread pointer to this thread's copy of a variable, or why it has none
/// that is the same for every thread.
pub(crate) fn distance_to(address: usize) -> Result<usize, &'static str> {
    let owner_of =
        |address| MappedFile::all().into_iter().find(|it| it.thread_locals.contains(&address));
    let owner =
        owner_of(address).ok_or("its address is not that of one of this thread's variables")?;
    let distance = address.wrapping_sub(arch::thread_pointer());
    if !owner.can_be_closed {
        return Ok(distance);
    }
    // A library that was opened later gets its variables on first use, so a new thread has none.
    let has_it_too = move || {
        owner_of(arch::thread_pointer().wrapping_add(distance))
            .is_some_and(|it| it.bias == owner.bias)
    };
    let probe = std::thread::Builder::new().spawn(has_it_too);
    match probe.map(|probe| probe.join()) {
        Ok(Ok(true)) => Ok(distance),
        Ok(Ok(false)) => Err(
            "it is in a library that was opened with dlopen; move it to the executable, or to a library that is linked",
        ),
        _ => Err("no thread could be started to check it"),
    }
}
