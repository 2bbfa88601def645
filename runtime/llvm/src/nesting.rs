//! Keeps deeply nested IR from overflowing the stack. LLVM recurses once for each level.

use std::cell::Cell;

use corosensei::stack::DefaultStack;
use rustc_hash::FxHashMap;

use crate::error::{Result, refuse};

const MAX_DEPTH: usize = 10_000;
/// Several times what LLVM needs at the limit. Only the pages that are used take memory.
const STACK_BYTES: usize = 128 << 20;

/// Runs `work` on a stack that is large enough, whatever the calling thread has left.
pub(crate) fn with_room<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, work)
}

/// The same room, kept from one use to the next. Mapping it takes as long as the quick tier does.
#[derive(Default)]
pub(crate) struct Room(Cell<Option<DefaultStack>>);

impl Room {
    pub(crate) fn run<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(mut stack) = self.0.take().or_else(|| DefaultStack::new(STACK_BYTES).ok()) else {
            refuse!(
                TooLarge,
                "there is no address space for the compiler's stack; raise the limit"
            );
        };
        let result = corosensei::on_stack(&mut stack, work);
        self.0.set(Some(stack));
        result
    }
}

/// A named type: how deep its own brackets go, and the names inside them.
#[derive(Default)]
struct Definition<'a> {
    depth: usize,
    uses: Vec<&'a [u8]>,
}

/// Refuses text whose brackets, or whose named types, nest too deeply.
pub(crate) fn check_text(ir: &[u8], name: &str) -> Result<()> {
    let mut definitions: FxHashMap<&[u8], Definition<'_>> = FxHashMap::default();
    let mut defining = None;
    let mut previous: [&[u8]; 2] = [b"", b""];
    let mut depth = 0_usize;
    let mut deepest = 0;
    for token in tokens(ir) {
        match token {
            b"(" | b"[" | b"{" | b"<" => depth += 1,
            b")" | b"]" | b"}" | b">" => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
        if let Some(name) = defining {
            let definition = definitions.entry(name).or_default();
            definition.depth = definition.depth.max(depth);
            if token.starts_with(b"%") {
                definition.uses.push(token);
            }
            defining = defining.filter(|_| depth > 0);
        } else if token == b"type" && previous[1] == b"=" {
            defining = Some(previous[0]);
        }
        previous = [previous[1], token];
    }
    if deepest.max(deepest_type(&definitions)) > MAX_DEPTH {
        refuse!(TooLarge, "{name} nests types or constants over {MAX_DEPTH} deep; flatten them");
    }
    Ok(())
}

/// Names and single marks, without comments. A name keeps its sigil and any quotes.
fn tokens(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"-$._%".contains(byte);
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_ascii_start();
            let through = |start: usize, last: &[u8]| {
                let found = rest[start..].windows(last.len()).position(|each| each == last);
                found.map_or(rest.len(), |at| start + at + last.len())
            };
            let length = match rest {
                [] => return None,
                [b';', ..] => through(1, b"\n"),
                [b'/', b'*', ..] => through(2, b"*/"),
                [b'"', ..] => through(1, b"\""),
                [b'%', b'"', ..] => through(2, b"\""),
                _ => rest.iter().take_while(|byte| is_in_name(byte)).count().max(1),
            };
            let (token, after) = rest.split_at(length);
            rest = after;
            if !matches!(token, [b';', ..] | [b'/', b'*', ..]) {
                return Some(token);
            }
        }
    })
}

/// An upper bound on the depth of any named type.
fn deepest_type(definitions: &FxHashMap<&[u8], Definition<'_>>) -> usize {
    let mut depths: FxHashMap<&[u8], usize> = FxHashMap::default();
    let mut pending: Vec<_> = definitions.keys().map(|&name| (name, false)).collect();
    while let Some((name, has_uses_done)) = pending.pop() {
        let Some(definition) = definitions.get(name) else { continue };
        if has_uses_done {
            let inner = definition.uses.iter().filter_map(|used| depths.get(used)).max();
            depths.insert(name, definition.depth + inner.unwrap_or(&0));
        } else if !depths.contains_key(name) {
            // The zero ends a cycle, which LLVM then refuses.
            depths.insert(name, 0);
            pending.push((name, true));
            pending.extend(definition.uses.iter().map(|&used| (used, false)));
        }
    }
    depths.into_values().max().unwrap_or(0)
}
