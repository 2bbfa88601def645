//! Throws and landing pads, as the compiler sees them. The runtime's tests run them.

use iced_x86::Mnemonic;
use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::{Compiler, Emitter, ErrorKind, Options};

use crate::support::{
    Object, TARGETS, capped, compile, configurations, decode, test_file, try_compile, x86_64,
};

const PERSONALITY: &str = "declare i32 @stackmap.personality(...)";

fn trying(pad: &str) -> String {
    format!(
        "{PERSONALITY}
define REF @f(REF %o) MANAGED personality ptr @stackmap.personality {{
  invoke void @work() to label %returned unwind label %pad
returned:
  ret REF %o
pad:
  {pad}
}}"
    )
}

const CATCH: &str = "%thrown = landingpad REF cleanup\n call void @work()\n ret REF %thrown";

#[test]
fn a_try_that_does_not_throw_runs_no_extra_instruction() {
    let until_return = |ir: &str| {
        let mnemonics = decode(compile(ir, x86_64()).code("f")).into_iter().map(|it| it.mnemonic());
        Vec::from_iter(mnemonics.take_while(|&it| it != Mnemonic::Ret))
    };
    let plain = until_return("define REF @f(REF %o) MANAGED { call void @work()  ret REF %o }");
    assert!(plain.contains(&Mnemonic::Call));
    assert_eq!(until_return(&trying(CATCH)), plain);
}

#[test]
fn only_a_module_that_needs_it_gets_version_2() {
    const PLAIN: &str = "define void @f() MANAGED { call void @work()  ret void }";
    for options in configurations() {
        let version = |ir, options| compile(ir, options).table().version();
        assert_eq!(version(PLAIN, options.clone().polls(true)), 1);
        assert_eq!(version(PLAIN, options.clone().stack_checks(true)), 2);
        let catching = compile(&trying(CATCH), options);
        assert_eq!(catching.table().version(), 2);
        assert_eq!(catching.undefined_symbols(), ["work"]);
    }
}

#[test]
fn other_spellings_are_refused() {
    let mistakes = [
        (
            trying("landingpad { ptr, i32 } cleanup\n ret REF null"),
            "landingpad ptr addrspace(1) cleanup",
        ),
        ("declare void @stackmap.throw(i64)".into(), "declare it as `void (ptr addrspace(1))`"),
        ("declare void @stackmap.personality()".into(), "declare it as `i32 (...)`"),
    ];
    for (ir, words) in mistakes {
        let message = try_compile(&ir, x86_64()).err().unwrap().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn the_manuals_example_compiles() {
    let manual = std::fs::read_to_string(test_file("../../../docs/exceptions.md")).unwrap();
    let (ir, _) = manual.split_once("```llvm").unwrap().1.split_once("```").unwrap();
    for target in TARGETS {
        assert_eq!(capped(ir, target, "-O2").unwrap().table().version(), 2);
    }
}

#[test]
fn the_emitter_builds_throws_and_pads() -> Result<(), Box<dyn std::error::Error>> {
    for target in TARGETS {
        let context = Context::create();
        let (module, builder) = (context.create_module("vm"), context.create_builder());
        let emit = Emitter::new(&module, target);
        let reference = emit.reference_type();
        let function =
            module.add_function("f", reference.fn_type(&[reference.into()], false), None);
        let [entry, pad] = ["entry", "pad"].map(|name| context.append_basic_block(function, name));
        assert_eq!(emit.landing_pad(&builder).unwrap_err().kind(), ErrorKind::InvalidSite);

        builder.position_at_end(entry);
        emit.poll().id(1).unwinds_to(pad).build(&builder)?;
        emit.throw(function.get_params()[0].into_pointer_value())?
            .id(2)
            .unwinds_to(pad)
            .build(&builder)?;
        builder.build_unreachable()?;
        assert!(emit.landing_pad(&builder).unwrap_err().to_string().contains("empty"));
        builder.position_at_end(pad);
        emit.throw(emit.landing_pad(&builder)?)?.id(3).build(&builder)?;
        builder.build_unreachable()?;

        let object = Object::checked(Compiler::new(Options::new(target))?.compile(&module)?);
        let entries = Vec::from_iter(object.table().entries().map(|it| (it.id(), it.catches())));
        assert_eq!(entries, [(1, true), (2, true), (3, false)]);
    }
    Ok(())
}
