//! A property load that misses once, is patched, and from then on never leaves its function.

use std::collections::HashMap;
use std::hint::black_box;
use std::time::Instant;

use stackmap_examples::{Result, print_instructions};
use stackmap_llvm::inkwell::IntPredicate;
use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::inkwell::module::Module;
use stackmap_llvm::{Compiler, Emitter, Holds, Options, Target};
use stackmap_parser::file::ObjectFile;
use stackmap_runtime::{Case, LoadOptions, Miss, Runtime};

const GET_Y: u64 = 1;
const POINT: u32 = 7;

#[repr(C)]
struct Object {
    shape: u32,
    fields: [u64; 2],
}

/// `sum_y(object, count)` adds `object.y` to itself `count` times.
fn build_loop(context: &Context, target: Target) -> Result<Module<'_>> {
    let (module, builder) = (context.create_module("example"), context.create_builder());
    let (emitter, i64) = (Emitter::new(&module, target), context.i64_type());
    let signature = i64.fn_type(&[emitter.reference_type().into(), i64.into()], false);
    let function = module.add_function("sum_y", signature, None);
    let (object, count) = (function.get_params()[0], function.get_params()[1]);
    let [entry, body, done] =
        ["entry", "body", "done"].map(|name| context.append_basic_block(function, name));
    builder.position_at_end(entry);
    builder.build_unconditional_branch(body)?;

    builder.position_at_end(body);
    let (sum, left) = (builder.build_phi(i64, "sum")?, builder.build_phi(i64, "left")?);
    let site = emitter.patchpoint(GET_Y).arguments(&[object]).returns(i64).holds(Holds::loads(1));
    let y = site.build_value(&builder)?.into_int_value();
    let total = builder.build_int_add(sum.as_basic_value().into_int_value(), y, "total")?;
    let fewer = builder.build_int_sub(
        left.as_basic_value().into_int_value(),
        i64.const_int(1, false),
        "fewer",
    )?;
    sum.add_incoming(&[(&i64.const_zero(), entry), (&total, body)]);
    left.add_incoming(&[(&count, entry), (&fewer, body)]);
    let is_done =
        builder.build_int_compare(IntPredicate::EQ, fewer, i64.const_zero(), "is_done")?;
    builder.build_conditional_branch(is_done, done, body)?;

    builder.position_at_end(done);
    builder.build_return(Some(&total))?;
    Ok(module)
}

/// The VM's slow path. It caches what it finds only if `caches`.
fn handler(caches: bool) -> impl Fn(&Miss<'_>) -> Result<u64> {
    let layouts = HashMap::from([((POINT, "x"), 0), ((POINT, "y"), 1)]);
    move |miss| {
        // SAFETY: the site's argument is an `Object`.
        let object = unsafe { &*(miss.argument(0) as *const Object) };
        let index = layouts[&(object.shape, "y")];
        if caches {
            let offset = std::mem::offset_of!(Object, fields) + 8 * index;
            // SAFETY: every object of this shape has `y` there.
            unsafe { miss.add(Case::new().when_field(0, 0, object.shape).load(0, offset as i32)) }?;
        }
        Ok(object.fields[index])
    }
}

fn print_records(object: &[u8]) -> Result {
    for table in ObjectFile::parse(object)?.tables() {
        for record in table.stored().records() {
            println!(
                "LLVM recorded site {} at offset {} of `sum_y`:",
                record.id(),
                record.offset()
            );
            for (role, location) in ["result", "object"].iter().zip(record.locations()) {
                println!("  {role}: {location}");
            }
        }
    }
    Ok(())
}

fn main() -> Result {
    // The usual passes would unroll the loop into nine sites with one ID.
    let (compiler, context) =
        (Compiler::new(Options::host().pipeline("instcombine"))?, Context::create());
    let object = compiler.compile(&build_loop(&context, compiler.target())?)?;
    print_records(&object)?;

    let runtime = Runtime::new()?;
    let mutator = runtime.attach()?;
    let point = Object { shape: POINT, fields: [3, 4] };
    for (caches, count) in [(true, 200_000_000), (false, 500_000)] {
        // SAFETY: the object is the loop above, and the handler gives it an integer.
        let code = unsafe { runtime.load(&object, &LoadOptions::new().on_miss(handler(caches))) }?;
        let (sum_y, site) = (code.function("sum_y")?, &code.sites()[0]);
        // SAFETY: `sum_y` takes an object and a count above zero.
        let run =
            |count| unsafe { mutator.call(&sum_y, &[black_box(&raw const point) as u64, count]) };
        for when in ["before", "after"].into_iter().filter(|_| caches) {
            println!("\nThe site {when} its first miss:");
            print_instructions(&site.machine_code().ok_or("the code is gone")?, site.address());
            assert_eq!(run(1)?, 4);
        }
        let start = Instant::now();
        assert_eq!(run(count)?, 4 * count);
        let each = start.elapsed().as_nanos() as f64 / count as f64;
        let label = if caches { "\nWith the cache:   " } else { "Missing each time:" };
        println!("{label} {each:6.2} ns a load, {} of {count} missed", site.count());
        assert_eq!(site.count(), if caches { 1 } else { count });
    }
    Ok(())
}
