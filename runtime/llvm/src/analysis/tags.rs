//! Tells a tag on a reference from an offset into its object.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::values::WORD;

/// Whether an offset is so small that it only adds or removes a tag.
pub(crate) fn is_tag(bytes: i64) -> bool {
    bytes.unsigned_abs() < WORD
}

/// The pointers at which small offsets may add up to more than a tag, as in a loop over bytes.
///
/// `tags` are the results of such offsets, and `onward` gives what is copied or derived from a pointer.
pub(crate) fn beyond_tags<P: Copy + Eq + Hash, I: IntoIterator<Item = P>>(
    tags: &FxHashMap<P, i64>,
    onward: impl Fn(P) -> I,
) -> FxHashSet<P> {
    let mut pending = Vec::from_iter(tags.keys().map(|&pointer| (pointer, 0)));
    let (mut seen, mut beyond) = (FxHashSet::default(), FxHashSet::default());
    while let Some((pointer, so_far)) = pending.pop() {
        let sum = so_far + tags.get(&pointer).unwrap_or(&0);
        if !is_tag(sum) {
            beyond.insert(pointer);
        } else if seen.insert((pointer, sum)) {
            pending.extend(onward(pointer).into_iter().map(|next| (next, sum)));
        }
    }
    beyond
}
