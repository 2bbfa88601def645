; With RISC-V linker relaxation the call may shrink, so relocations give the record's offset.
declare void @llvm.experimental.stackmap(i64, i32, ...)

define void @relaxed() {
  call void @leaf()
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 1, i32 0)
  ret void
}

define hidden void @leaf() noinline {
  ret void
}
