#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Event {
    Write,
    Barrier,
    Gate,
}
