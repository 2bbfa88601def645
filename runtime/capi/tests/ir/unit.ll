; The tests make several objects of this, each with its own name for `unit`.

declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)
declare void @collect() "stackmap-runtime"

define internal i64 @get(ptr addrspace(1) %object) noinline gc "statepoint-example" {
  call void @collect()
  %field = call anyregcc i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 1, i32 32, ptr null, i32 1, ptr addrspace(1) %object)
  ret i64 %field
}

; Adds the object's two fields, reading each after a collection.
define i64 @unit(ptr addrspace(1) %object) gc "statepoint-example" {
  %first = call i64 @get(ptr addrspace(1) %object)
  %at = getelementptr i8, ptr addrspace(1) %object, i64 16
  %second = load i64, ptr addrspace(1) %at
  %sum = add i64 %first, %second
  ret i64 %sum
}
