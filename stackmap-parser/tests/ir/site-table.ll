; One site of each kind, with a version 1 site table spelt out in assembly.
declare void @llvm.experimental.stackmap(i64, i32, ...)
declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)
declare token @llvm.experimental.gc.statepoint.p0(i64, i32, ptr, i32, i32, ...)
declare ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token, i32, i32)
declare void @collect()

define i64 @_ZN2vm5get_xEPv(ptr %object) {
  %x = call anyregcc i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 7, i32 16, ptr null, i32 1, ptr %object, i32 -1)
  ret i64 %x
}

define ptr addrspace(1) @advance(ptr addrspace(1) %base, i64 %i) gc "statepoint-example" {
  %cells = alloca [2 x ptr addrspace(1)]
  %cursor = getelementptr i8, ptr addrspace(1) %base, i64 %i
  %t = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 8, i32 5, ptr elementtype(void ()) @collect, i32 0, i32 0, i32 0, i32 0) [ "deopt"(i64 %i), "gc-live"(ptr addrspace(1) %base, ptr addrspace(1) %cursor, ptr %cells) ]
  %moved = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %t, i32 0, i32 1)
  ret ptr addrspace(1) %moved
}

define private void @unnamed(i64 %size) {
  %buffer = alloca i8, i64 %size
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 -2, i32 5, ptr %buffer, i64 -9007199254740993)
  ret void
}

module asm ".pushsection .note.stackmap,\22a\22,%note; .p2align 2"
module asm ".long 9, 2f - 1f, 1; .asciz \22StackMap\22; .p2align 2"
module asm "1: .short 1, 0; .long 3, __LLVM_StackMaps - ., 0, 0"
module asm ".quad 7, 7; .long 16, 0; .byte 1, 0, 1, 0, 5; .short 1, 1, 0, 0; .byte 8, 4"
module asm ".quad 8, 8; .long 5, 0; .byte 2, 4, 0, 1, 0; .short 0, 1, 1, 7; .byte 5; .long 2; .ascii \22collect\22"
module asm ".quad -2, 7; .long 5, 0; .byte 0, 2, 0, 1, 0; .short 0, 2, 0, 0; .byte 8, 5"
module asm "2: .p2align 2; .popsection"
