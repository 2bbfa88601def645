; As unit.ll, for compilers that write no site table. It is given the runtime function to call.

declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)
declare token @llvm.experimental.gc.statepoint.p0(i64, i32, ptr, i32, i32, ...)
declare ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token, i32, i32)

define i64 @plain(ptr addrspace(1) %object, ptr %collect) uwtable noinline gc "statepoint-example" {
  %call = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 u0xABCDEF00, i32 0, ptr elementtype(void ()) %collect, i32 0, i32 0, i32 0, i32 0) [ "gc-live"(ptr addrspace(1) %object) ]
  %moved = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %call, i32 0, i32 0)
  %first = call anyregcc i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 1, i32 32, ptr null, i32 1, ptr addrspace(1) %moved)
  %at = getelementptr i8, ptr addrspace(1) %moved, i64 16
  %second = load i64, ptr addrspace(1) %at
  %sum = add i64 %first, %second
  ret i64 %sum
}
