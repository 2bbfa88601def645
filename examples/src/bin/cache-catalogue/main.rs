//! The caches that a VM for JavaScript, Python or Ruby needs, each tried at a real site.

mod elements;
mod heap;
mod properties;
mod sites;

use stackmap_examples::Result;
use stackmap_runtime::{Case, Term};

/// The arguments of every site. The second is a key or an operand.
const OBJECT: Term = Term::argument(0);
const SECOND: Term = Term::argument(1);
const THIRD: Term = Term::argument(2);

/// A case for a first argument that is an object of this shape, however other values are tagged.
fn has_shape(shape: u32) -> Case {
    Case::new().when_tag(0, heap::INTEGER_TAG | 7, 0).when_field(0, heap::SHAPE, shape)
}

fn main() -> Result {
    let sites = sites::Sites::new()?;
    properties::own(&sites)?;
    properties::inherited(&sites)?;
    properties::calls(&sites)?;
    properties::added(&sites)?;
    elements::arrays(&sites)?;
    elements::typed_arrays_with_low_tags(&sites)?;
    elements::typed_arrays_with_nan_boxing(&sites)?;
    elements::strings(&sites)?;
    elements::small_integers(&sites)?;
    properties::globals_and_classes(&sites)?;
    println!("\nEvery case gave the right result, and no hit reached the handler.");
    Ok(())
}
