; A Mach-O library binds a weak function by name, although it defines it.
declare void @llvm.experimental.stackmap(i64, i32, ...)

define weak void @replaceable() {
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 4, i32 0)
  ret void
}
