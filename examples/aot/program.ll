; What a front end might emit for:
;
;   total(count):
;       list = nil
;       for i in 1..count: list = new_node(i); list.next = the old list
;       return the sum of node.value over the list
;
; Nodes come in two shapes, which keep `value` at different offsets.

declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)

; The host defines this by name, and it may collect.
declare ptr addrspace(1) @new_node(i64) "stackmap-runtime"

define i64 @total(i64 %count) gc "statepoint-example" {
entry:
  br label %build

build:
  %i = phi i64 [ 1, %entry ], [ %next_i, %build ]
  %list = phi ptr addrspace(1) [ null, %entry ], [ %new, %build ]
  ; %list is live across this call, so the collector finds it and moves it.
  %new = call ptr addrspace(1) @new_node(i64 %i)
  %new_link = getelementptr i8, ptr addrspace(1) %new, i64 8
  store ptr addrspace(1) %list, ptr addrspace(1) %new_link
  %next_i = add i64 %i, 1
  %wants_more = icmp ult i64 %i, %count
  br i1 %wants_more, label %build, label %add

add:
  %node = phi ptr addrspace(1) [ %new, %build ], [ %next, %add ]
  %sum = phi i64 [ 0, %build ], [ %next_sum, %add ]
  ; node.value: site 1, with 48 bytes for an inline cache.
  %value = call anyregcc i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 1, i32 48, ptr null, i32 1, ptr addrspace(1) %node)
  %next_sum = add i64 %sum, %value
  %link = getelementptr i8, ptr addrspace(1) %node, i64 8
  %next = load ptr addrspace(1), ptr addrspace(1) %link
  %is_last = icmp eq ptr addrspace(1) %next, null
  br i1 %is_last, label %done, label %add

done:
  ret i64 %next_sum
}
