; An object is a 32-bit shape and two 64-bit fields.

declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)
declare i64 @llvm.experimental.deoptimize.i64(...)
declare void @stackmap.invalidation_point()
declare i64 @miss(ptr addrspace(1), i64) "stackmap-miss"
declare i64 @callback(i64) "stackmap-runtime"

@answer = global i64 42

define i64 @get(ptr addrspace(1) %object) noinline {
  %field = call anyregcc i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 1, i32 48, ptr null, i32 1, ptr addrspace(1) %object)
  ret i64 %field
}

define i64 @send(ptr addrspace(1) %object, i64 %value) noinline gc "statepoint-example" {
  %result = call i64 @miss(ptr addrspace(1) %object, i64 %value) "statepoint-id"="2" "statepoint-num-patch-bytes"="48" "stackmap-live-values" [ "deopt"(i64 77) ]
  ret i64 %result
}

define i64 @outer(ptr addrspace(1) %object) gc "statepoint-example" {
  %result = call i64 @send(ptr addrspace(1) %object, i64 0)
  %more = add i64 %result, 1
  ret i64 %more
}

; Holds a pointer into the object across the callback.
define i64 @hold(ptr addrspace(1) %object, i64 %offset) gc "statepoint-example" {
  %inside = getelementptr i8, ptr addrspace(1) %object, i64 %offset
  call i64 @callback(i64 %offset) "statepoint-id"="3" "stackmap-live-values" [ "deopt"(i64 %offset) ]
  %field = load i64, ptr addrspace(1) %inside
  ret i64 %field
}

; Runs until the object's shape is zero.
define i64 @spin(ptr addrspace(1) %object) gc "statepoint-example" {
entry:
  call i64 @callback(i64 0)
  br label %loop
loop:
  %shape = load atomic i32, ptr addrspace(1) %object monotonic, align 4
  %is_done = icmp eq i32 %shape, 0
  br i1 %is_done, label %done, label %loop
done:
  %first = getelementptr i8, ptr addrspace(1) %object, i64 8
  %field = load i64, ptr addrspace(1) %first
  ret i64 %field
}

; Its state is two frames: 8 with one value, and 9 with two.
define i64 @guarded(i64 %x) gc "statepoint-example" {
  %is_small = icmp ult i64 %x, 100
  br i1 %is_small, label %fast, label %slow
fast:
  ret i64 %x
slow:
  %result = call i64 (...) @llvm.experimental.deoptimize.i64() "statepoint-id"="4" [ "deopt"(i64 u0xDE0F000100000008, i64 %x, i64 u0xDE0F000200000009, i32 5, double 2.0) ]
  ret i64 %result
}

define i64 @returned_to(i64 %x) gc "statepoint-example" {
  %result = call i64 @callback(i64 %x) "statepoint-id"="5" [ "deopt"(i64 %x) ]
  ret i64 %result
}

define i64 @at_point(i64 %x) gc "statepoint-example" {
  call i64 @callback(i64 %x)
  call void @stackmap.invalidation_point() "statepoint-id"="6" [ "deopt"(i64 %x) ]
  ret i64 %x
}

define i64 @second(i64 %first, i64 %second) {
  ret i64 %second
}

define <2 x double> @scale(<2 x double> %pair, double %by) {
  %one = insertelement <2 x double> poison, double %by, i32 0
  %both = insertelement <2 x double> %one, double %by, i32 1
  %scaled = fmul <2 x double> %pair, %both
  ret <2 x double> %scaled
}
