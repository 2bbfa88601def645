; In this file, REF is a reference. NEEDS_BARRIER and LOG_BITS are filled in for the plan.
%Object = type { i64, i64, REF, REF, ptr }
%BumpPointer = type { i64, i64 }

@bonus = externally_initialized global REF null

declare REF @allocate_slowly() "stackmap-runtime"
declare void @yield() "stackmap-runtime"
declare void @note_change(REF) "gc-leaf-function"
declare REF @find_method(REF) "stackmap-miss"

define internal REF @allocate(ptr %bump) alwaysinline gc "statepoint-example" {
  %cursor = load i64, ptr %bump
  %limit_at = getelementptr %BumpPointer, ptr %bump, i64 0, i32 1
  %limit = load i64, ptr %limit_at
  %end = add i64 %cursor, 40
  %fits = icmp ule i64 %end, %limit
  br i1 %fits, label %fast, label %slow
fast:
  store i64 %end, ptr %bump
  %object = inttoptr i64 %cursor to REF
  ret REF %object
slow:
  %given = call REF @allocate_slowly()
  ret REF %given
}

; MMTk's object barrier: one bit for each word says that the object is old, and not yet remembered.
define internal void @barrier(REF %object) alwaysinline gc "statepoint-example" {
  br i1 NEEDS_BARRIER, label %test, label %done
test:
  %address = ptrtoint REF %object to i64
  %byte_index = lshr i64 %address, 6
  %byte_at = getelementptr i8, ptr inttoptr (i64 LOG_BITS to ptr), i64 %byte_index
  %byte = load atomic i8, ptr %byte_at monotonic, align 1
  %word_index = lshr i64 %address, 3
  %low_bits = trunc i64 %word_index to i8
  %bit_index = and i8 %low_bits, 7
  %shifted = lshr i8 %byte, %bit_index
  %is_unlogged = trunc i8 %shifted to i1
  br i1 %is_unlogged, label %slow, label %done
slow:
  call void @note_change(REF %object)
  br label %done
done:
  ret void
}

; Builds a list of 1 to `%length`, behind a head that may grow old meanwhile. It yields now and then.
define internal REF @build(ptr %bump, REF %shape, i64 %length) noinline gc "statepoint-example" {
entry:
  %head = call REF @allocate(ptr %bump)
  %first_at = getelementptr %Object, REF %head, i64 0, i32 3
  br label %add
add:
  %value = phi i64 [ 1, %entry ], [ %more, %onward ]
  %node = call REF @allocate(ptr %bump)
  %value_at = getelementptr %Object, REF %node, i64 0, i32 1
  store i64 %value, REF %value_at
  %shape_at = getelementptr %Object, REF %node, i64 0, i32 2
  store REF %shape, REF %shape_at
  %first = load REF, REF %first_at
  %next_at = getelementptr %Object, REF %node, i64 0, i32 3
  store REF %first, REF %next_at
  store REF %node, REF %first_at
  call void @barrier(REF %head)
  %phase = and i64 %value, 63
  %is_due = icmp eq i64 %phase, 0
  br i1 %is_due, label %pause, label %onward
pause:
  call void @yield()
  br label %onward
onward:
  %more = add i64 %value, 1
  %is_done = icmp eq i64 %value, %length
  br i1 %is_done, label %done, label %add
done:
  %list = load REF, REF %first_at
  ret REF %list
}

; Sums `node.value * method(node).value + bonus.value`. It holds a pointer into each node across a yield.
define i64 @sum(ptr %bump, REF %shape, i64 %length) gc "statepoint-example" {
entry:
  %list = call REF @build(ptr %bump, REF %shape, i64 %length)
  br label %visit
visit:
  %node = phi REF [ %list, %entry ], [ %next, %visit ]
  %sum = phi i64 [ 0, %entry ], [ %total, %visit ]
  ; A variable index, so that the pointer is not computed afresh after the call.
  %one = load volatile i64, ptr @one
  %value_at = getelementptr i64, REF %node, i64 %one
  %garbage = call REF @allocate(ptr %bump)
  call void @yield()
  %method = call REF @find_method(REF %node) "statepoint-id"="1" "statepoint-num-patch-bytes"="48"
  %value = load i64, REF %value_at
  %factor_at = getelementptr %Object, REF %method, i64 0, i32 1
  %factor = load i64, REF %factor_at
  %bonus = load REF, ptr @bonus
  %extra_at = getelementptr %Object, REF %bonus, i64 0, i32 1
  %extra = load i64, REF %extra_at
  %scaled = mul i64 %value, %factor
  %term = add i64 %scaled, %extra
  %total = add i64 %sum, %term
  %next_at = getelementptr %Object, REF %node, i64 0, i32 3
  %next = load REF, REF %next_at
  %is_done = icmp eq REF %next, null
  br i1 %is_done, label %done, label %visit
done:
  ret i64 %total
}

@one = internal global i64 1
