//! The example checks its own results, so it is enough to run it.

#[test]
fn every_plan_passes() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_mmtk")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(String::from_utf8_lossy(&output.stdout).matches("every sum right").count(), 3);
}
