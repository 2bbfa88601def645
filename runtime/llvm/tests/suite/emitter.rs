//! Sites built through the emitter compile to what was asked for.

use stackmap_llvm::inkwell::builder::Builder;
use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::inkwell::module::Module;
use stackmap_llvm::inkwell::values::{BasicValueEnum, FunctionValue};
use stackmap_llvm::{Compiler, Convention, Emitter, ErrorKind, Holds, Options, Target};
use stackmap_parser::sites::{self, Role, SiteKind, ValueType::*};

use crate::support::{DEFAULT_ID, Object, TARGETS};

/// An open function `i64 @f(reference, i64, i1)`.
fn open<'ctx>(
    module: &Module<'ctx>,
    builder: &Builder<'ctx>,
) -> (FunctionValue<'ctx>, [BasicValueEnum<'ctx>; 3]) {
    let context = module.get_context();
    let reference = Emitter::new(module, Target::HOST).reference_type();
    let parameters = [reference.into(), context.i64_type().into(), context.bool_type().into()];
    let function = module.add_function("f", context.i64_type().fn_type(&parameters, false), None);
    builder.position_at_end(context.append_basic_block(function, "entry"));
    (function, function.get_params().try_into().unwrap())
}

fn compile(module: &Module<'_>, target: Target) -> Object {
    Object::checked(Compiler::new(Options::new(target)).unwrap().compile(module).unwrap())
}

#[test]
fn every_kind_of_site_reaches_the_table() -> Result<(), Box<dyn std::error::Error>> {
    for target in TARGETS {
        let context = Context::create();
        let (module, builder) = (context.create_module("vm"), context.create_builder());
        let emit = Emitter::new(&module, target);
        let (function, [object, number, flag]) = open(&module, &builder);
        let i64 = context.i64_type();
        let unary = i64.fn_type(&[i64.into()], false);
        let (slow, leaf) =
            (emit.runtime_function("slow", unary)?, emit.leaf_function("leaf", unary)?);
        let plain = module.add_function("plain", unary, None);
        emit.manage(function);

        emit.stackmap(1).live(&[number, flag]).holds(Holds::bytes(7)).build(&builder)?;
        let load = emit.patchpoint(2).arguments(&[object]).holds(Holds::loads(2));
        load.returns(context.f64_type()).live(&[number]).build(&builder)?;
        emit.patchpoint(3).target(leaf).arguments(&[number]).build(&builder)?;
        let store = emit.collecting_site(4).arguments(&[object, number]).live(&[flag]);
        store.holds(Holds::transitions(1)).convention(Convention::PreserveMost).build(&builder)?;
        emit.collecting_site(5)
            .target(plain)
            .arguments(&[number])
            .state(&[object])
            .build(&builder)?;
        let call = emit.call(slow).id(6).arguments(&[number]);
        let result = call.frame(1, &[number]).frame(2, &[]).build(&builder)?;
        emit.leaf_call(plain).arguments(&[number]).build(&builder)?;
        let pointer = plain.as_global_value().as_pointer_value();
        emit.indirect_call(unary, pointer).arguments(&[number]).build(&builder)?;
        emit.poll().id(7).build(&builder)?;
        emit.invalidation_point(8).frame(1, &[object]).build(&builder)?;
        emit.guard(9, flag.into_int_value()).state(&[number]).build(&builder)?;
        emit.deoptimize(10).state(&[result.try_as_basic_value().unwrap_basic()]).build(&builder)?;

        let compiled = compile(&module, target);
        let mut ids = compiled.ids();
        ids.sort();
        assert_eq!(ids, [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, DEFAULT_ID]);
        assert_eq!(compiled.undefined_symbols(), ["leaf", "plain"]);
        let entry = |id| compiled.table().entries().find(|entry| entry.id() == id).unwrap();
        let values = |id| Vec::from_iter(entry(id).values());

        assert_eq!(entry(1).size(), if target == Target::X86_64 { 7 } else { 8 });
        assert_eq!(values(1), [I64, I1]);
        assert_eq!((entry(2).kind(), entry(2).result()), (SiteKind::Patchpoint, Some(F64)));
        assert_eq!(entry(2).size(), Holds::loads(2).size(target));
        let conventions = [2, 3, 4].map(|id| entry(id).convention());
        use sites::Convention::{AnyReg, C, Preserving};
        assert_eq!(conventions, [AnyReg, C, Preserving]);
        assert_eq!([3, 4, 5].map(|id| entry(id).target()), [Some(0), None, Some(1)]);
        assert_eq!(Vec::from_iter(entry(4).arguments()), [Reference, I64]);
        assert_eq!([4, 5, 6, 7].map(|id| entry(id).has_deopt_state()), [false, true, true, false]);
        assert_eq!(values(6), [FrameStart, I64, FrameStart]);
        let roles = [6, 7, 8, 9, 10].map(|id| entry(id).role());
        use Role::{Guard, InvalidationPoint, Poll, RuntimeCall};
        assert_eq!(roles, [RuntimeCall, Poll, InvalidationPoint, Guard, Guard]);
    }
    Ok(())
}

#[test]
fn an_invoked_site_keeps_a_reference_for_its_landing_pad() -> Result<(), Box<dyn std::error::Error>>
{
    for target in TARGETS {
        let context = Context::create();
        let (module, builder) = (context.create_module("vm"), context.create_builder());
        let emit = Emitter::new(&module, target);
        let (function, [object, number, _]) = open(&module, &builder);
        let personality =
            module.add_function("personality", context.i32_type().fn_type(&[], true), None);
        let caught = context.append_basic_block(function, "caught");
        emit.collecting_site(1).unwinds_to(caught).build(&builder)?;
        builder.build_return(Some(&number))?;
        builder.position_at_end(caught);
        let pointer = context.ptr_type(Default::default());
        let exception = context.struct_type(&[pointer.into(), context.i32_type().into()], false);
        builder.build_landing_pad(exception, personality, &[], true, "")?;
        let field = builder.build_load(context.i64_type(), object.into_pointer_value(), "")?;
        builder.build_return(Some(&field))?;
        assert_eq!(compile(&module, target).site(1, |site| site.references()), 1);
    }
    Ok(())
}

#[test]
fn a_misuse_is_an_error_and_adds_nothing() {
    let (context, other) = (Context::create(), Context::create());
    let (module, builder) = (context.create_module("vm"), context.create_builder());
    let emit = Emitter::new(&module, Target::X86_64);
    let unpositioned = emit.poll().build(&builder).unwrap_err();
    assert!(unpositioned.to_string().contains("position it first"));

    let (function, [object, number, flag]) = open(&module, &builder);
    let wide = context.i128_type().const_zero().into();
    let header = context.i64_type().const_int(0xDE0F << 48, false).into();
    let before = module.to_string();
    for (site, cause) in [
        (emit.stackmap(1).arguments(&[number]), "no use for `arguments`"),
        (emit.patchpoint(1).state(&[number]), "cannot deoptimize"),
        (emit.collecting_site(1).live(&[number]).state(&[number]), "two ways"),
        (emit.invalidation_point(1).frame(1, &[]).state(&[]), "two ways"),
        (emit.invalidation_point(1).state(&[header]), "looks like a frame header"),
        (emit.collecting_site(1).convention(Convention::AnyReg), "only a patchpoint"),
        (emit.collecting_site(1).holds(Holds::bytes(1 << 20)), "from 0 to 65536"),
        (emit.call(function).id(1).arguments(&[object]), "its callee has the type"),
        (emit.call(function).id(1).convention(Convention::PreserveAll), "not its callee's"),
        (emit.guard(1, number.into_int_value()), "i1"),
        (emit.guard(1, flag.into_int_value()).state(&[wide]), "cannot record `i128`"),
        (emit.stackmap(1).live(&[number; 4097]), "the limit is 4096"),
        (emit.patchpoint(1).returns(other.i64_type()), "another context"),
    ] {
        let error = site.build(&builder).unwrap_err();
        assert_eq!((error.function(), error.site()), (Some("f"), Some(1)));
        assert!(error.to_string().contains(cause), "{error}");
    }
    let clash = emit.runtime_function("f", function.get_type()).unwrap_err();
    assert_eq!(clash.kind(), ErrorKind::InvalidSite);
    assert_eq!(module.to_string(), before);
}

#[test]
fn sizes_grow_with_what_a_site_holds() {
    for target in TARGETS {
        for holds in [Holds::loads, Holds::stores, Holds::transitions, Holds::method_calls] {
            let sizes = [0, 1, 2, 255].map(|cases| holds(cases).size(target));
            assert!(sizes.is_sorted_by(|a, b| a < b) && sizes[0] >= 12);
            assert!(target == Target::X86_64 || sizes.iter().all(|size| size % 4 == 0));
        }
    }
}

#[test]
fn a_heap_constant_is_loaded_and_not_folded() -> Result<(), Box<dyn std::error::Error>> {
    use object::{Object as _, ObjectSection as _};

    let context = Context::create();
    let (module, builder) = (context.create_module("vm"), context.create_builder());
    let constants = Emitter::new(&module, Target::X86_64).heap_constants("constants", 3);
    open(&module, &builder);
    builder.build_return(Some(&builder.build_load(
        context.i64_type(),
        constants.as_pointer_value(),
        "",
    )?))?;
    let object = compile(&module, Target::X86_64);
    assert_eq!(object.elf().section_by_name(".bss").unwrap().size(), 24);
    assert_eq!(object.elf().section_by_name(".text").unwrap().relocations().count(), 1);
    Ok(())
}
