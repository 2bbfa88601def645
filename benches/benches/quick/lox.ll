; What examples/lox gave the compiler while it ran its benchmarks dispatch, fields and scheduler.
; Each function is a module of its own.
; ModuleID = 'lox'
define ptr addrspace(1) @lox.run.loop51(ptr %0) gc "statepoint-example" {
  %2 = getelementptr i8, ptr %0, i64 16
  %3 = load ptr addrspace(1), ptr %2, align 8
  %4 = getelementptr i8, ptr %0, i64 48
  %5 = load ptr addrspace(1), ptr %4, align 8
  %6 = getelementptr i8, ptr %0, i64 56
  %7 = load ptr addrspace(1), ptr %6, align 8
  %8 = getelementptr i8, ptr %0, i64 64
  %9 = load ptr addrspace(1), ptr %8, align 8
  %10 = getelementptr i8, ptr %0, i64 72
  %11 = load ptr addrspace(1), ptr %10, align 8
  %12 = ptrtoint ptr addrspace(1) %9 to i64
  %13 = icmp uge i64 %12, 562949953421312
  br i1 %13, label %16, label %14, !prof !0
14:
  %15 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736051164053504, ptr addrspace(1) %3, ptr addrspace(1) %5, ptr addrspace(1) %7, ptr addrspace(1) %9, ptr addrspace(1) %11) ]
  ret ptr addrspace(1) %15
16:
  %17 = ptrtoint ptr addrspace(1) %11 to i64
  %18 = icmp uge i64 %17, 562949953421312
  br i1 %18, label %19, label %14, !prof !0
19:
  %20 = ptrtoint ptr addrspace(1) %9 to i64
  %21 = add i64 %20, -562949953421312
  %22 = bitcast i64 %21 to double
  %23 = ptrtoint ptr addrspace(1) %11 to i64
  %24 = add i64 %23, -562949953421312
  %25 = bitcast i64 %24 to double
  br label %26
26:
  %27 = phi ptr addrspace(1) [ %5, %19 ], [ %64, %67 ]
  %28 = phi ptr addrspace(1) [ %7, %19 ], [ %49, %67 ]
  %29 = phi double [ %22, %19 ], [ %59, %67 ]
  %30 = phi double [ %25, %19 ], [ %68, %67 ]
  %31 = ptrtoint ptr addrspace(1) %3 to i64
  %32 = icmp uge i64 %31, 562949953421312
  br i1 %32, label %35, label %33, !prof !0
33:
  %34 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736051164053503, ptr addrspace(1) %3, ptr addrspace(1) %27, ptr addrspace(1) %28, double %29, double %30) ]
  ret ptr addrspace(1) %34
35:
  %36 = ptrtoint ptr addrspace(1) %3 to i64
  %37 = add i64 %36, -562949953421312
  %38 = bitcast i64 %37 to double
  %39 = fcmp olt double %30, %38
  br i1 %39, label %40, label %44, !prof !1
40:
  %41 = ptrtoint ptr addrspace(1) %27 to i64
  %42 = add i64 %41, -8
  %43 = icmp ult i64 %42, 281474976710656
  br i1 %43, label %45, label %33, !prof !0
44:
  br label %69
45:
  %46 = call ptr @llvm.frameaddress.p0(i32 0)
  %47 = icmp ugt ptr %46, inttoptr (i64 139634612889032 to ptr)
  br i1 %47, label %48, label %33, !prof !0
48:
  %49 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %27, ptr addrspace(1) %28) #4 [ "deopt"(i64 -2445736055459020798, ptr addrspace(1) %3, ptr addrspace(1) %27, double %29, double %30) ]
  %50 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %27) #5 [ "deopt"(i64 -2445736051164053501, ptr addrspace(1) %3, ptr addrspace(1) %27, ptr addrspace(1) %49, double %29, double %30) ]
  %51 = ptrtoint ptr addrspace(1) %50 to i64
  %52 = icmp uge i64 %51, 562949953421312
  br i1 %52, label %55, label %53, !prof !0
53:
  %54 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #6 [ "deopt"(i64 -2445736046869086204, ptr addrspace(1) %3, ptr addrspace(1) %27, ptr addrspace(1) %49, double %29, double %30, ptr addrspace(1) %50) ]
  ret ptr addrspace(1) %54
55:
  %56 = ptrtoint ptr addrspace(1) %50 to i64
  %57 = add i64 %56, -562949953421312
  %58 = bitcast i64 %57 to double
  %59 = fadd double %29, %58
  %60 = fcmp olt double %59, 9.999830e+05
  %61 = xor i1 %60, true
  %62 = xor i1 %61, true
  br i1 %62, label %63, label %53, !prof !0
63:
  %64 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 5, i32 123, ptr null, i32 1, ptr addrspace(1) %27) #7
  %65 = icmp eq ptr addrspace(1) %64, inttoptr (i64 3 to ptr addrspace(1))
  %66 = xor i1 %65, true
  br i1 %66, label %67, label %53, !prof !0
67:
  %68 = fadd double %30, 1.000000e+00
  br label %26
69:
  %70 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #8 [ "deopt"(i64 -2445736064048955386, ptr addrspace(1) %28, double %29) ]
  ret ptr addrspace(1) %70
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr @llvm.frameaddress.p0(i32 immarg) #0
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1), ptr addrspace(1)) #1
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1)) #1
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { nocallback nofree nosync nounwind willreturn memory(none) }
attributes #1 = { "stackmap-miss" }
attributes #2 = { "statepoint-id"="0" }
attributes #3 = { "statepoint-id"="1" }
attributes #4 = { "statepoint-id"="2" "statepoint-num-patch-bytes"="157" }
attributes #5 = { "statepoint-id"="3" "statepoint-num-patch-bytes"="157" }
attributes #6 = { "statepoint-id"="4" }
attributes #7 = { "gc-leaf-function" }
attributes #8 = { "statepoint-id"="6" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 1220, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.apply.2(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 7, i32 47, ptr null, i32 1, ptr addrspace(1) %1) #0
  %5 = icmp eq ptr addrspace(1) %4, inttoptr (i64 3 to ptr addrspace(1))
  %6 = xor i1 %5, true
  br i1 %6, label %9, label %7, !prof !0
7:
  %8 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #1 [ "deopt"(i64 -2445736064048955384, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %8
9:
  %10 = ptrtoint ptr addrspace(1) %2 to i64
  %11 = icmp uge i64 %10, 562949953421312
  br i1 %11, label %12, label %7, !prof !0
12:
  %13 = ptrtoint ptr addrspace(1) %4 to i64
  %14 = icmp uge i64 %13, 562949953421312
  br i1 %14, label %15, label %7, !prof !0
15:
  %16 = ptrtoint ptr addrspace(1) %2 to i64
  %17 = add i64 %16, -562949953421312
  %18 = bitcast i64 %17 to double
  %19 = ptrtoint ptr addrspace(1) %4 to i64
  %20 = add i64 %19, -562949953421312
  %21 = bitcast i64 %20 to double
  %22 = fadd double %18, %21
  %23 = bitcast double %22 to i64
  %24 = add i64 %23, 562949953421312
  %25 = inttoptr i64 %24 to ptr addrspace(1)
  ret ptr addrspace(1) %25
}
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
attributes #0 = { "gc-leaf-function" }
attributes #1 = { "statepoint-id"="8" }
!0 = !{!"branch_weights", i32 10000, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.weight.1(ptr addrspace(1) %0, ptr addrspace(1) %1) gc "statepoint-example" {
  ret ptr addrspace(1) inttoptr (i64 4607745368753438720 to ptr addrspace(1))
}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.apply.8(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = ptrtoint ptr addrspace(1) %2 to i64
  %5 = icmp uge i64 %4, 562949953421312
  br i1 %5, label %8, label %6, !prof !0
6:
  %7 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736064048955383, ptr addrspace(1) %2, i64 4666736366606876672) ]
  ret ptr addrspace(1) %7
8:
  %9 = ptrtoint ptr addrspace(1) %2 to i64
  %10 = add i64 %9, -562949953421312
  %11 = bitcast i64 %10 to double
  %12 = fsub double 9.000000e+03, %11
  %13 = bitcast double %12 to i64
  %14 = add i64 %13, 562949953421312
  %15 = inttoptr i64 %14 to ptr addrspace(1)
  ret ptr addrspace(1) %15
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
attributes #0 = { "statepoint-id"="9" }
!0 = !{!"branch_weights", i32 10000, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.weight.9(ptr addrspace(1) %0, ptr addrspace(1) %1) gc "statepoint-example" {
  %3 = icmp eq ptr addrspace(1) %0, null
  br i1 %3, label %4, label %7, !prof !0
4:
  %5 = call anyregcc ptr (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p0(i64 11, i32 47, ptr null, i32 1, ptr addrspace(1) %1) #0
  %6 = load ptr addrspace(1), ptr %5, align 8
  br label %8
7:
  br label %8
8:
  %9 = phi ptr addrspace(1) [ %6, %4 ], [ %0, %7 ]
  %10 = getelementptr i8, ptr addrspace(1) %9, i64 8
  %11 = load ptr addrspace(1), ptr addrspace(1) %10, align 8
  %12 = ptrtoint ptr addrspace(1) %11 to i64
  %13 = add i64 %12, -8
  %14 = icmp ult i64 %13, 281474976710656
  br i1 %14, label %17, label %15, !prof !1
15:
  %16 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #1 [ "deopt"(i64 -2445736064048955382, ptr addrspace(1) %0, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %16
17:
  %18 = load i32, ptr addrspace(1) %11, align 4
  %19 = icmp eq i32 %18, 35
  br i1 %19, label %20, label %15, !prof !1
20:
  ret ptr addrspace(1) inttoptr (i64 4617878467915022336 to ptr addrspace(1))
}
declare ptr @llvm.experimental.patchpoint.p0(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
attributes #0 = { "gc-leaf-function" }
attributes #1 = { "statepoint-id"="10" }
!0 = !{!"branch_weights", i32 1, i32 1}
!1 = !{!"branch_weights", i32 10000, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.apply.3(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 13, i32 47, ptr null, i32 1, ptr addrspace(1) %1) #0
  %5 = icmp eq ptr addrspace(1) %4, inttoptr (i64 3 to ptr addrspace(1))
  %6 = xor i1 %5, true
  br i1 %6, label %9, label %7, !prof !0
7:
  %8 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #1 [ "deopt"(i64 -2445736064048955378, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %8
9:
  %10 = ptrtoint ptr addrspace(1) %2 to i64
  %11 = icmp uge i64 %10, 562949953421312
  br i1 %11, label %12, label %7, !prof !0
12:
  %13 = ptrtoint ptr addrspace(1) %4 to i64
  %14 = icmp uge i64 %13, 562949953421312
  br i1 %14, label %15, label %7, !prof !0
15:
  %16 = ptrtoint ptr addrspace(1) %2 to i64
  %17 = add i64 %16, -562949953421312
  %18 = bitcast i64 %17 to double
  %19 = ptrtoint ptr addrspace(1) %4 to i64
  %20 = add i64 %19, -562949953421312
  %21 = bitcast i64 %20 to double
  %22 = fsub double %18, %21
  %23 = bitcast double %22 to i64
  %24 = add i64 %23, 562949953421312
  %25 = inttoptr i64 %24 to ptr addrspace(1)
  ret ptr addrspace(1) %25
}
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
attributes #0 = { "gc-leaf-function" }
attributes #1 = { "statepoint-id"="14" }
!0 = !{!"branch_weights", i32 10000, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.weight.4(ptr addrspace(1) %0, ptr addrspace(1) %1) gc "statepoint-example" {
  ret ptr addrspace(1) inttoptr (i64 4612248968380809216 to ptr addrspace(1))
}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.apply.5(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = icmp eq ptr addrspace(1) %0, null
  br i1 %4, label %5, label %8, !prof !0
5:
  %6 = call anyregcc ptr (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p0(i64 16, i32 47, ptr null, i32 1, ptr addrspace(1) %1) #0
  %7 = load ptr addrspace(1), ptr %6, align 8
  br label %9
8:
  br label %9
9:
  %10 = phi ptr addrspace(1) [ %7, %5 ], [ %0, %8 ]
  %11 = getelementptr i8, ptr addrspace(1) %10, i64 8
  %12 = load ptr addrspace(1), ptr addrspace(1) %11, align 8
  %13 = ptrtoint ptr addrspace(1) %12 to i64
  %14 = add i64 %13, -8
  %15 = icmp ult i64 %14, 281474976710656
  br i1 %15, label %18, label %16, !prof !1
16:
  %17 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #1 [ "deopt"(i64 -2445736059753988081, ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %17
18:
  %19 = load i32, ptr addrspace(1) %12, align 4
  %20 = icmp eq i32 %19, 34
  br i1 %20, label %21, label %16, !prof !1
21:
  %22 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 18, i32 47, ptr null, i32 1, ptr addrspace(1) %1) #0
  %23 = icmp eq ptr addrspace(1) %22, inttoptr (i64 3 to ptr addrspace(1))
  %24 = xor i1 %23, true
  br i1 %24, label %25, label %16, !prof !1
25:
  %26 = ptrtoint ptr addrspace(1) %2 to i64
  %27 = icmp uge i64 %26, 562949953421312
  br i1 %27, label %28, label %16, !prof !1
28:
  %29 = ptrtoint ptr addrspace(1) %22 to i64
  %30 = icmp uge i64 %29, 562949953421312
  br i1 %30, label %31, label %16, !prof !1
31:
  %32 = ptrtoint ptr addrspace(1) %2 to i64
  %33 = add i64 %32, -562949953421312
  %34 = bitcast i64 %33 to double
  %35 = ptrtoint ptr addrspace(1) %22 to i64
  %36 = add i64 %35, -562949953421312
  %37 = bitcast i64 %36 to double
  %38 = fadd double %34, %37
  %39 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 20, i32 47, ptr null, i32 1, ptr addrspace(1) %1) #0
  %40 = icmp eq ptr addrspace(1) %39, inttoptr (i64 3 to ptr addrspace(1))
  %41 = xor i1 %40, true
  br i1 %41, label %42, label %16, !prof !1
42:
  %43 = ptrtoint ptr addrspace(1) %39 to i64
  %44 = icmp uge i64 %43, 562949953421312
  br i1 %44, label %45, label %16, !prof !1
45:
  %46 = ptrtoint ptr addrspace(1) %39 to i64
  %47 = add i64 %46, -562949953421312
  %48 = bitcast i64 %47 to double
  %49 = fadd double %38, %48
  %50 = bitcast double %49 to i64
  %51 = add i64 %50, 562949953421312
  %52 = inttoptr i64 %51 to ptr addrspace(1)
  ret ptr addrspace(1) %52
}
declare ptr @llvm.experimental.patchpoint.p0(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { "gc-leaf-function" }
attributes #1 = { "statepoint-id"="15" }
!0 = !{!"branch_weights", i32 1, i32 1}
!1 = !{!"branch_weights", i32 10000, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.apply.7(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = ptrtoint ptr addrspace(1) %2 to i64
  %5 = icmp uge i64 %4, 562949953421312
  br i1 %5, label %8, label %6, !prof !0
6:
  %7 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736059753988075, ptr addrspace(1) %1, ptr addrspace(1) %2, i64 4662782522793394176) ]
  ret ptr addrspace(1) %7
8:
  %9 = ptrtoint ptr addrspace(1) %2 to i64
  %10 = add i64 %9, -562949953421312
  %11 = bitcast i64 %10 to double
  %12 = fcmp ogt double %11, 5.000000e+03
  br i1 %12, label %13, label %21, !prof !1
13:
  %14 = ptrtoint ptr addrspace(1) %2 to i64
  %15 = add i64 %14, -562949953421312
  %16 = bitcast i64 %15 to double
  %17 = fsub double %16, 4.000000e+03
  %18 = bitcast double %17 to i64
  %19 = add i64 %18, 562949953421312
  %20 = inttoptr i64 %19 to ptr addrspace(1)
  ret ptr addrspace(1) %20
21:
  %22 = load i32, ptr addrspace(1) %1, align 4
  %23 = icmp eq i32 %22, 51
  br i1 %23, label %24, label %6, !prof !0
24:
  %25 = getelementptr i8, ptr addrspace(1) %1, i64 16
  %26 = load ptr addrspace(1), ptr addrspace(1) %25, align 8
  %27 = ptrtoint ptr addrspace(1) %26 to i64
  %28 = icmp uge i64 %27, 562949953421312
  br i1 %28, label %29, label %6, !prof !0
29:
  %30 = ptrtoint ptr addrspace(1) %2 to i64
  %31 = add i64 %30, -562949953421312
  %32 = bitcast i64 %31 to double
  %33 = ptrtoint ptr addrspace(1) %26 to i64
  %34 = add i64 %33, -562949953421312
  %35 = bitcast i64 %34 to double
  %36 = fadd double %32, %35
  %37 = bitcast double %36 to i64
  %38 = add i64 %37, 562949953421312
  %39 = inttoptr i64 %38 to ptr addrspace(1)
  ret ptr addrspace(1) %39
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
attributes #0 = { "statepoint-id"="21" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 2186, i32 11918}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.weight.6(ptr addrspace(1) %0, ptr addrspace(1) %1) gc "statepoint-example" {
  ret ptr addrspace(1) inttoptr (i64 4614500768194494464 to ptr addrspace(1))
}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.run.loop51(ptr %0) gc "statepoint-example" {
  %2 = getelementptr i8, ptr %0, i64 16
  %3 = load ptr addrspace(1), ptr %2, align 8
  %4 = getelementptr i8, ptr %0, i64 48
  %5 = load ptr addrspace(1), ptr %4, align 8
  %6 = getelementptr i8, ptr %0, i64 56
  %7 = load ptr addrspace(1), ptr %6, align 8
  %8 = getelementptr i8, ptr %0, i64 64
  %9 = load ptr addrspace(1), ptr %8, align 8
  %10 = getelementptr i8, ptr %0, i64 72
  %11 = load ptr addrspace(1), ptr %10, align 8
  %12 = ptrtoint ptr addrspace(1) %9 to i64
  %13 = icmp uge i64 %12, 562949953421312
  br i1 %13, label %16, label %14, !prof !0
14:
  %15 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736051164053482, ptr addrspace(1) %3, ptr addrspace(1) %5, ptr addrspace(1) %7, ptr addrspace(1) %9, ptr addrspace(1) %11) ]
  ret ptr addrspace(1) %15
16:
  %17 = ptrtoint ptr addrspace(1) %11 to i64
  %18 = icmp uge i64 %17, 562949953421312
  br i1 %18, label %19, label %14, !prof !0
19:
  %20 = ptrtoint ptr addrspace(1) %9 to i64
  %21 = add i64 %20, -562949953421312
  %22 = bitcast i64 %21 to double
  %23 = ptrtoint ptr addrspace(1) %11 to i64
  %24 = add i64 %23, -562949953421312
  %25 = bitcast i64 %24 to double
  br label %26
26:
  %27 = phi ptr addrspace(1) [ %5, %19 ], [ %67, %70 ]
  %28 = phi ptr addrspace(1) [ %7, %19 ], [ %49, %70 ]
  %29 = phi double [ %22, %19 ], [ %66, %70 ]
  %30 = phi double [ %25, %19 ], [ %71, %70 ]
  %31 = ptrtoint ptr addrspace(1) %3 to i64
  %32 = icmp uge i64 %31, 562949953421312
  br i1 %32, label %35, label %33, !prof !0
33:
  %34 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736051164053481, ptr addrspace(1) %3, ptr addrspace(1) %27, ptr addrspace(1) %28, double %29, double %30) ]
  ret ptr addrspace(1) %34
35:
  %36 = ptrtoint ptr addrspace(1) %3 to i64
  %37 = add i64 %36, -562949953421312
  %38 = bitcast i64 %37 to double
  %39 = fcmp olt double %30, %38
  br i1 %39, label %40, label %44, !prof !1
40:
  %41 = ptrtoint ptr addrspace(1) %27 to i64
  %42 = add i64 %41, -8
  %43 = icmp ult i64 %42, 281474976710656
  br i1 %43, label %45, label %33, !prof !0
44:
  br label %72
45:
  %46 = call ptr @llvm.frameaddress.p0(i32 0)
  %47 = icmp ugt ptr %46, inttoptr (i64 139634612889032 to ptr)
  br i1 %47, label %48, label %33, !prof !0
48:
  %49 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %27, ptr addrspace(1) %28) #4 [ "deopt"(i64 -2445736055459020776, ptr addrspace(1) %3, ptr addrspace(1) %27, double %29, double %30) ]
  %50 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %27) #5 [ "deopt"(i64 -2445736051164053479, ptr addrspace(1) %3, ptr addrspace(1) %27, ptr addrspace(1) %49, double %29, double %30) ]
  %51 = ptrtoint ptr addrspace(1) %50 to i64
  %52 = icmp uge i64 %51, 562949953421312
  br i1 %52, label %55, label %53, !prof !0
53:
  %54 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #6 [ "deopt"(i64 -2445736046869086182, ptr addrspace(1) %3, ptr addrspace(1) %27, ptr addrspace(1) %49, double %29, double %30, ptr addrspace(1) %50) ]
  ret ptr addrspace(1) %54
55:
  %56 = ptrtoint ptr addrspace(1) %50 to i64
  %57 = add i64 %56, -562949953421312
  %58 = bitcast i64 %57 to double
  %59 = fadd double %29, %58
  %60 = fcmp olt double %59, 9.999830e+05
  %61 = xor i1 %60, true
  br i1 %61, label %62, label %64, !prof !2
62:
  %63 = fsub double %59, 9.999830e+05
  br label %65
64:
  br label %65
65:
  %66 = phi double [ %59, %64 ], [ %63, %62 ]
  %67 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 27, i32 123, ptr null, i32 1, ptr addrspace(1) %27) #7
  %68 = icmp eq ptr addrspace(1) %67, inttoptr (i64 3 to ptr addrspace(1))
  %69 = xor i1 %68, true
  br i1 %69, label %70, label %53, !prof !0
70:
  %71 = fadd double %30, 1.000000e+00
  br label %26
72:
  %73 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #8 [ "deopt"(i64 -2445736064048955364, ptr addrspace(1) %28, double %29) ]
  ret ptr addrspace(1) %73
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr @llvm.frameaddress.p0(i32 immarg) #0
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1), ptr addrspace(1)) #1
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1)) #1
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { nocallback nofree nosync nounwind willreturn memory(none) }
attributes #1 = { "stackmap-miss" }
attributes #2 = { "statepoint-id"="22" }
attributes #3 = { "statepoint-id"="23" }
attributes #4 = { "statepoint-id"="24" "statepoint-num-patch-bytes"="157" }
attributes #5 = { "statepoint-id"="25" "statepoint-num-patch-bytes"="157" }
attributes #6 = { "statepoint-id"="26" }
attributes #7 = { "gc-leaf-function" }
attributes #8 = { "statepoint-id"="28" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 16307, i32 1}
!2 = !{!"branch_weights", i32 8, i32 16307}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.advance.4(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  br label %4
4:
  %5 = phi ptr addrspace(1) [ %2, %3 ], [ %46, %51 ]
  %6 = icmp eq ptr addrspace(1) %5, null
  %7 = xor i1 %6, true
  br i1 %7, label %8, label %12, !prof !0
8:
  %9 = ptrtoint ptr addrspace(1) %5 to i64
  %10 = add i64 %9, -8
  %11 = icmp ult i64 %10, 281474976710656
  br i1 %11, label %15, label %13, !prof !1
12:
  ret ptr addrspace(1) null
13:
  %14 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736064048955392, ptr addrspace(1) %5, i1 %7) ]
  ret ptr addrspace(1) %14
15:
  %16 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 1, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %17 = icmp eq ptr addrspace(1) %16, inttoptr (i64 3 to ptr addrspace(1))
  %18 = xor i1 %17, true
  br i1 %18, label %19, label %13, !prof !1
19:
  %20 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 2, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %21 = icmp eq ptr addrspace(1) %20, inttoptr (i64 3 to ptr addrspace(1))
  %22 = xor i1 %21, true
  br i1 %22, label %23, label %13, !prof !1
23:
  %24 = ptrtoint ptr addrspace(1) %16 to i64
  %25 = icmp uge i64 %24, 562949953421312
  br i1 %25, label %26, label %13, !prof !1
26:
  %27 = ptrtoint ptr addrspace(1) %20 to i64
  %28 = icmp uge i64 %27, 562949953421312
  br i1 %28, label %29, label %13, !prof !1
29:
  %30 = ptrtoint ptr addrspace(1) %16 to i64
  %31 = add i64 %30, -562949953421312
  %32 = bitcast i64 %31 to double
  %33 = ptrtoint ptr addrspace(1) %20 to i64
  %34 = add i64 %33, -562949953421312
  %35 = bitcast i64 %34 to double
  %36 = fadd double %32, %35
  %37 = fcmp olt double %36, 0.000000e+00
  %38 = xor i1 %37, true
  br i1 %38, label %39, label %13, !prof !1
39:
  %40 = fcmp ogt double %36, 1.000000e+04
  %41 = xor i1 %40, true
  br i1 %41, label %42, label %13, !prof !1
42:
  %43 = bitcast double %36 to i64
  %44 = add i64 %43, 562949953421312
  %45 = inttoptr i64 %44 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 3, i32 125, ptr null, i32 2, ptr addrspace(1) %5, ptr addrspace(1) %45) #1
  %46 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 4, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %47 = icmp eq ptr addrspace(1) %46, inttoptr (i64 3 to ptr addrspace(1))
  %48 = xor i1 %47, true
  br i1 %48, label %51, label %49, !prof !1
49:
  %50 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736068343922683, ptr addrspace(1) %5) ]
  ret ptr addrspace(1) %50
51:
  br label %4
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { "statepoint-id"="0" }
attributes #1 = { "gc-leaf-function" }
attributes #2 = { "statepoint-id"="5" }
!0 = !{!"branch_weights", i32 1043, i32 6}
!1 = !{!"branch_weights", i32 10000, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.advance.loop22(ptr %0) gc "statepoint-example" {
  %2 = getelementptr i8, ptr %0, i64 16
  %3 = load ptr addrspace(1), ptr %2, align 8
  br label %4
4:
  %5 = phi ptr addrspace(1) [ %3, %1 ], [ %79, %84 ]
  %6 = icmp eq ptr addrspace(1) %5, null
  %7 = xor i1 %6, true
  br i1 %7, label %8, label %12, !prof !0
8:
  %9 = ptrtoint ptr addrspace(1) %5 to i64
  %10 = add i64 %9, -8
  %11 = icmp ult i64 %10, 281474976710656
  br i1 %11, label %15, label %13, !prof !1
12:
  br label %85
13:
  %14 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736064048955386, ptr addrspace(1) %5, i1 %7) ]
  ret ptr addrspace(1) %14
15:
  %16 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 7, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %17 = icmp eq ptr addrspace(1) %16, inttoptr (i64 3 to ptr addrspace(1))
  %18 = xor i1 %17, true
  br i1 %18, label %19, label %13, !prof !1
19:
  %20 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 8, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %21 = icmp eq ptr addrspace(1) %20, inttoptr (i64 3 to ptr addrspace(1))
  %22 = xor i1 %21, true
  br i1 %22, label %23, label %13, !prof !1
23:
  %24 = ptrtoint ptr addrspace(1) %16 to i64
  %25 = icmp uge i64 %24, 562949953421312
  br i1 %25, label %26, label %13, !prof !1
26:
  %27 = ptrtoint ptr addrspace(1) %20 to i64
  %28 = icmp uge i64 %27, 562949953421312
  br i1 %28, label %29, label %13, !prof !1
29:
  %30 = ptrtoint ptr addrspace(1) %16 to i64
  %31 = add i64 %30, -562949953421312
  %32 = bitcast i64 %31 to double
  %33 = ptrtoint ptr addrspace(1) %20 to i64
  %34 = add i64 %33, -562949953421312
  %35 = bitcast i64 %34 to double
  %36 = fadd double %32, %35
  %37 = fcmp olt double %36, 0.000000e+00
  br i1 %37, label %38, label %39, !prof !2
38:
  br label %41
39:
  %40 = fcmp ogt double %36, 1.000000e+04
  br label %41
41:
  %42 = phi i1 [ true, %38 ], [ %40, %39 ]
  br i1 %42, label %43, label %47, !prof !3
43:
  %44 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 9, i32 66, ptr null, i32 1, ptr addrspace(1) %5) #1
  %45 = icmp eq ptr addrspace(1) %44, inttoptr (i64 3 to ptr addrspace(1))
  %46 = xor i1 %45, true
  br i1 %46, label %51, label %13, !prof !1
47:
  %48 = bitcast double %36 to i64
  %49 = add i64 %48, 562949953421312
  %50 = inttoptr i64 %49 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 14, i32 125, ptr null, i32 2, ptr addrspace(1) %5, ptr addrspace(1) %50) #1
  br label %78
51:
  %52 = ptrtoint ptr addrspace(1) %44 to i64
  %53 = icmp uge i64 %52, 562949953421312
  br i1 %53, label %54, label %13, !prof !1
54:
  %55 = ptrtoint ptr addrspace(1) %44 to i64
  %56 = add i64 %55, -562949953421312
  %57 = bitcast i64 %56 to double
  %58 = fneg double %57
  %59 = bitcast double %58 to i64
  %60 = add i64 %59, 562949953421312
  %61 = inttoptr i64 %60 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 10, i32 96, ptr null, i32 2, ptr addrspace(1) %5, ptr addrspace(1) %61) #1
  %62 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 11, i32 66, ptr null, i32 1, ptr addrspace(1) %5) #1
  %63 = icmp eq ptr addrspace(1) %62, inttoptr (i64 3 to ptr addrspace(1))
  %64 = xor i1 %63, true
  br i1 %64, label %67, label %65, !prof !1
65:
  %66 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736068343922676, ptr addrspace(1) %5) ]
  ret ptr addrspace(1) %66
67:
  %68 = ptrtoint ptr addrspace(1) %62 to i64
  %69 = icmp uge i64 %68, 562949953421312
  br i1 %69, label %70, label %65, !prof !1
70:
  %71 = ptrtoint ptr addrspace(1) %62 to i64
  %72 = add i64 %71, -562949953421312
  %73 = bitcast i64 %72 to double
  %74 = fadd double %73, 1.000000e+00
  %75 = bitcast double %74 to i64
  %76 = add i64 %75, 562949953421312
  %77 = inttoptr i64 %76 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 13, i32 96, ptr null, i32 2, ptr addrspace(1) %5, ptr addrspace(1) %77) #1
  br label %78
78:
  %79 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 15, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %80 = icmp eq ptr addrspace(1) %79, inttoptr (i64 3 to ptr addrspace(1))
  %81 = xor i1 %80, true
  br i1 %81, label %84, label %82, !prof !1
82:
  %83 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736068343922672, ptr addrspace(1) %5) ]
  ret ptr addrspace(1) %83
84:
  br label %4
85:
  %86 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #4 [ "deopt"(i64 -2445736072638889967) ]
  ret ptr addrspace(1) %86
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { "statepoint-id"="6" }
attributes #1 = { "gc-leaf-function" }
attributes #2 = { "statepoint-id"="12" }
attributes #3 = { "statepoint-id"="16" }
attributes #4 = { "statepoint-id"="17" }
!0 = !{!"branch_weights", i32 106420, i32 533}
!1 = !{!"branch_weights", i32 10000, i32 1}
!2 = !{!"branch_weights", i32 82, i32 106339}
!3 = !{!"branch_weights", i32 197, i32 106224}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.advance.4(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  br label %4
4:
  %5 = phi ptr addrspace(1) [ %2, %3 ], [ %79, %84 ]
  %6 = icmp eq ptr addrspace(1) %5, null
  %7 = xor i1 %6, true
  br i1 %7, label %8, label %12, !prof !0
8:
  %9 = ptrtoint ptr addrspace(1) %5 to i64
  %10 = add i64 %9, -8
  %11 = icmp ult i64 %10, 281474976710656
  br i1 %11, label %15, label %13, !prof !1
12:
  ret ptr addrspace(1) null
13:
  %14 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736064048955374, ptr addrspace(1) %5, i1 %7) ]
  ret ptr addrspace(1) %14
15:
  %16 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 19, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %17 = icmp eq ptr addrspace(1) %16, inttoptr (i64 3 to ptr addrspace(1))
  %18 = xor i1 %17, true
  br i1 %18, label %19, label %13, !prof !1
19:
  %20 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 20, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %21 = icmp eq ptr addrspace(1) %20, inttoptr (i64 3 to ptr addrspace(1))
  %22 = xor i1 %21, true
  br i1 %22, label %23, label %13, !prof !1
23:
  %24 = ptrtoint ptr addrspace(1) %16 to i64
  %25 = icmp uge i64 %24, 562949953421312
  br i1 %25, label %26, label %13, !prof !1
26:
  %27 = ptrtoint ptr addrspace(1) %20 to i64
  %28 = icmp uge i64 %27, 562949953421312
  br i1 %28, label %29, label %13, !prof !1
29:
  %30 = ptrtoint ptr addrspace(1) %16 to i64
  %31 = add i64 %30, -562949953421312
  %32 = bitcast i64 %31 to double
  %33 = ptrtoint ptr addrspace(1) %20 to i64
  %34 = add i64 %33, -562949953421312
  %35 = bitcast i64 %34 to double
  %36 = fadd double %32, %35
  %37 = fcmp olt double %36, 0.000000e+00
  br i1 %37, label %38, label %39, !prof !2
38:
  br label %41
39:
  %40 = fcmp ogt double %36, 1.000000e+04
  br label %41
41:
  %42 = phi i1 [ true, %38 ], [ %40, %39 ]
  br i1 %42, label %43, label %47, !prof !3
43:
  %44 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 21, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %45 = icmp eq ptr addrspace(1) %44, inttoptr (i64 3 to ptr addrspace(1))
  %46 = xor i1 %45, true
  br i1 %46, label %51, label %13, !prof !1
47:
  %48 = bitcast double %36 to i64
  %49 = add i64 %48, 562949953421312
  %50 = inttoptr i64 %49 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 26, i32 125, ptr null, i32 2, ptr addrspace(1) %5, ptr addrspace(1) %50) #1
  br label %78
51:
  %52 = ptrtoint ptr addrspace(1) %44 to i64
  %53 = icmp uge i64 %52, 562949953421312
  br i1 %53, label %54, label %13, !prof !1
54:
  %55 = ptrtoint ptr addrspace(1) %44 to i64
  %56 = add i64 %55, -562949953421312
  %57 = bitcast i64 %56 to double
  %58 = fneg double %57
  %59 = bitcast double %58 to i64
  %60 = add i64 %59, 562949953421312
  %61 = inttoptr i64 %60 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 22, i32 125, ptr null, i32 2, ptr addrspace(1) %5, ptr addrspace(1) %61) #1
  %62 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 23, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %63 = icmp eq ptr addrspace(1) %62, inttoptr (i64 3 to ptr addrspace(1))
  %64 = xor i1 %63, true
  br i1 %64, label %67, label %65, !prof !1
65:
  %66 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736068343922664, ptr addrspace(1) %5) ]
  ret ptr addrspace(1) %66
67:
  %68 = ptrtoint ptr addrspace(1) %62 to i64
  %69 = icmp uge i64 %68, 562949953421312
  br i1 %69, label %70, label %65, !prof !1
70:
  %71 = ptrtoint ptr addrspace(1) %62 to i64
  %72 = add i64 %71, -562949953421312
  %73 = bitcast i64 %72 to double
  %74 = fadd double %73, 1.000000e+00
  %75 = bitcast double %74 to i64
  %76 = add i64 %75, 562949953421312
  %77 = inttoptr i64 %76 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 25, i32 125, ptr null, i32 2, ptr addrspace(1) %5, ptr addrspace(1) %77) #1
  br label %78
78:
  %79 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 27, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %80 = icmp eq ptr addrspace(1) %79, inttoptr (i64 3 to ptr addrspace(1))
  %81 = xor i1 %80, true
  br i1 %81, label %84, label %82, !prof !1
82:
  %83 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736068343922660, ptr addrspace(1) %5) ]
  ret ptr addrspace(1) %83
84:
  br label %4
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { "statepoint-id"="18" }
attributes #1 = { "gc-leaf-function" }
attributes #2 = { "statepoint-id"="24" }
attributes #3 = { "statepoint-id"="28" }
!0 = !{!"branch_weights", i32 144413, i32 846}
!1 = !{!"branch_weights", i32 10000, i32 1}
!2 = !{!"branch_weights", i32 274, i32 144139}
!3 = !{!"branch_weights", i32 612, i32 143802}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.run.loop42(ptr %0) gc "statepoint-example" {
  %2 = getelementptr i8, ptr %0, i64 16
  %3 = load ptr addrspace(1), ptr %2, align 8
  %4 = getelementptr i8, ptr %0, i64 24
  %5 = load ptr addrspace(1), ptr %4, align 8
  %6 = getelementptr i8, ptr %0, i64 32
  %7 = load ptr addrspace(1), ptr %6, align 8
  %8 = ptrtoint ptr addrspace(1) %7 to i64
  %9 = icmp uge i64 %8, 562949953421312
  br i1 %9, label %12, label %10, !prof !0
10:
  %11 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736059753988067, ptr addrspace(1) %3, ptr addrspace(1) %5, ptr addrspace(1) %7) ]
  ret ptr addrspace(1) %11
12:
  %13 = ptrtoint ptr addrspace(1) %7 to i64
  %14 = add i64 %13, -562949953421312
  %15 = bitcast i64 %14 to double
  br label %16
16:
  %17 = phi double [ %15, %12 ], [ %39, %38 ]
  %18 = ptrtoint ptr addrspace(1) %3 to i64
  %19 = icmp uge i64 %18, 562949953421312
  br i1 %19, label %22, label %20, !prof !0
20:
  %21 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #1 [ "deopt"(i64 -2445736059753988066, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17) ]
  ret ptr addrspace(1) %21
22:
  %23 = ptrtoint ptr addrspace(1) %3 to i64
  %24 = add i64 %23, -562949953421312
  %25 = bitcast i64 %24 to double
  %26 = fcmp olt double %17, %25
  br i1 %26, label %27, label %29, !prof !1
27:
  %28 = load ptr addrspace(1), ptr inttoptr (i64 140517169989216 to ptr), align 8
  br label %30
29:
  br label %112
30:
  %31 = phi ptr addrspace(1) [ %5, %27 ], [ %106, %111 ]
  %32 = icmp eq ptr addrspace(1) %31, null
  %33 = xor i1 %32, true
  br i1 %33, label %34, label %38, !prof !2
34:
  %35 = ptrtoint ptr addrspace(1) %31 to i64
  %36 = add i64 %35, -8
  %37 = icmp ult i64 %36, 281474976710656
  br i1 %37, label %42, label %40, !prof !0
38:
  %39 = fadd double %17, 1.000000e+00
  br label %16
40:
  %41 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736059753988065, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736064048955360, ptr addrspace(1) %31, i1 %33) ]
  ret ptr addrspace(1) %41
42:
  %43 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 33, i32 85, ptr null, i32 1, ptr addrspace(1) %31) #3
  %44 = icmp eq ptr addrspace(1) %43, inttoptr (i64 3 to ptr addrspace(1))
  %45 = xor i1 %44, true
  br i1 %45, label %46, label %40, !prof !0
46:
  %47 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 34, i32 85, ptr null, i32 1, ptr addrspace(1) %31) #3
  %48 = icmp eq ptr addrspace(1) %47, inttoptr (i64 3 to ptr addrspace(1))
  %49 = xor i1 %48, true
  br i1 %49, label %50, label %40, !prof !0
50:
  %51 = ptrtoint ptr addrspace(1) %43 to i64
  %52 = icmp uge i64 %51, 562949953421312
  br i1 %52, label %53, label %40, !prof !0
53:
  %54 = ptrtoint ptr addrspace(1) %47 to i64
  %55 = icmp uge i64 %54, 562949953421312
  br i1 %55, label %56, label %40, !prof !0
56:
  %57 = ptrtoint ptr addrspace(1) %43 to i64
  %58 = add i64 %57, -562949953421312
  %59 = bitcast i64 %58 to double
  %60 = ptrtoint ptr addrspace(1) %47 to i64
  %61 = add i64 %60, -562949953421312
  %62 = bitcast i64 %61 to double
  %63 = fadd double %59, %62
  %64 = fcmp olt double %63, 0.000000e+00
  br i1 %64, label %65, label %66, !prof !3
65:
  br label %68
66:
  %67 = fcmp ogt double %63, 1.000000e+04
  br label %68
68:
  %69 = phi i1 [ true, %65 ], [ %67, %66 ]
  br i1 %69, label %70, label %74, !prof !4
70:
  %71 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 35, i32 85, ptr null, i32 1, ptr addrspace(1) %31) #3
  %72 = icmp eq ptr addrspace(1) %71, inttoptr (i64 3 to ptr addrspace(1))
  %73 = xor i1 %72, true
  br i1 %73, label %78, label %40, !prof !0
74:
  %75 = bitcast double %63 to i64
  %76 = add i64 %75, 562949953421312
  %77 = inttoptr i64 %76 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 40, i32 125, ptr null, i32 2, ptr addrspace(1) %31, ptr addrspace(1) %77) #3
  br label %105
78:
  %79 = ptrtoint ptr addrspace(1) %71 to i64
  %80 = icmp uge i64 %79, 562949953421312
  br i1 %80, label %81, label %40, !prof !0
81:
  %82 = ptrtoint ptr addrspace(1) %71 to i64
  %83 = add i64 %82, -562949953421312
  %84 = bitcast i64 %83 to double
  %85 = fneg double %84
  %86 = bitcast double %85 to i64
  %87 = add i64 %86, 562949953421312
  %88 = inttoptr i64 %87 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 36, i32 125, ptr null, i32 2, ptr addrspace(1) %31, ptr addrspace(1) %88) #3
  %89 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 37, i32 85, ptr null, i32 1, ptr addrspace(1) %31) #3
  %90 = icmp eq ptr addrspace(1) %89, inttoptr (i64 3 to ptr addrspace(1))
  %91 = xor i1 %90, true
  br i1 %91, label %94, label %92, !prof !0
92:
  %93 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #4 [ "deopt"(i64 -2445736059753988065, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736068343922650, ptr addrspace(1) %31) ]
  ret ptr addrspace(1) %93
94:
  %95 = ptrtoint ptr addrspace(1) %89 to i64
  %96 = icmp uge i64 %95, 562949953421312
  br i1 %96, label %97, label %92, !prof !0
97:
  %98 = ptrtoint ptr addrspace(1) %89 to i64
  %99 = add i64 %98, -562949953421312
  %100 = bitcast i64 %99 to double
  %101 = fadd double %100, 1.000000e+00
  %102 = bitcast double %101 to i64
  %103 = add i64 %102, 562949953421312
  %104 = inttoptr i64 %103 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 39, i32 125, ptr null, i32 2, ptr addrspace(1) %31, ptr addrspace(1) %104) #3
  br label %105
105:
  %106 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 41, i32 85, ptr null, i32 1, ptr addrspace(1) %31) #3
  %107 = icmp eq ptr addrspace(1) %106, inttoptr (i64 3 to ptr addrspace(1))
  %108 = xor i1 %107, true
  br i1 %108, label %111, label %109, !prof !0
109:
  %110 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #5 [ "deopt"(i64 -2445736059753988065, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736068343922646, ptr addrspace(1) %31) ]
  ret ptr addrspace(1) %110
111:
  br label %30
112:
  %113 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #6 [ "deopt"(i64 -2445736068343922645, ptr addrspace(1) %5) ]
  ret ptr addrspace(1) %113
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { "statepoint-id"="29" }
attributes #1 = { "statepoint-id"="30" }
attributes #2 = { "statepoint-id"="32" }
attributes #3 = { "gc-leaf-function" }
attributes #4 = { "statepoint-id"="38" }
attributes #5 = { "statepoint-id"="42" }
attributes #6 = { "statepoint-id"="43" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 5513, i32 1}
!2 = !{!"branch_weights", i32 145731, i32 846}
!3 = !{!"branch_weights", i32 935, i32 144797}
!4 = !{!"branch_weights", i32 1930, i32 143802}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.push.3(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = ptrtoint ptr addrspace(1) %2 to i64
  %5 = add i64 %4, -8
  %6 = icmp ult i64 %5, 281474976710656
  br i1 %6, label %9, label %7, !prof !0
7:
  %8 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736059753988096, ptr addrspace(1) %1, ptr addrspace(1) %2, i64 0) ]
  ret ptr addrspace(1) %8
9:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 1, i32 154, ptr null, i32 2, ptr addrspace(1) %2, ptr addrspace(1) null) #1
  %10 = load i32, ptr addrspace(1) %1, align 4
  %11 = icmp eq i32 %10, 47
  br i1 %11, label %14, label %12, !prof !0
12:
  %13 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736064048955390, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %13
14:
  %15 = getelementptr i8, ptr addrspace(1) %1, i64 16
  %16 = load ptr addrspace(1), ptr addrspace(1) %15, align 8
  %17 = icmp eq ptr addrspace(1) %16, null
  br i1 %17, label %18, label %24, !prof !1
18:
  %19 = getelementptr i8, ptr addrspace(1) %1, i64 16
  store ptr addrspace(1) %2, ptr addrspace(1) %19, align 8
  %20 = getelementptr i8, ptr addrspace(1) %1, i64 4
  %21 = load i8, ptr addrspace(1) %20, align 1
  %22 = and i8 %21, 1
  %23 = icmp eq i8 %22, 0
  br i1 %23, label %30, label %31, !prof !0
24:
  %25 = getelementptr i8, ptr addrspace(1) %1, i64 24
  %26 = load ptr addrspace(1), ptr addrspace(1) %25, align 8
  %27 = ptrtoint ptr addrspace(1) %26 to i64
  %28 = add i64 %27, -8
  %29 = icmp ult i64 %28, 281474976710656
  br i1 %29, label %35, label %12, !prof !0
30:
  br label %45
31:
  %32 = add i8 %21, -1
  store i8 %32, ptr addrspace(1) %20, align 1
  %33 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %1, ptr %33, align 8
  %34 = getelementptr i8, ptr %33, i64 8
  store ptr %34, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %30
35:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 3, i32 154, ptr null, i32 2, ptr addrspace(1) %26, ptr addrspace(1) %2) #1
  %36 = getelementptr i8, ptr addrspace(1) %26, i64 4
  %37 = load i8, ptr addrspace(1) %36, align 1
  %38 = and i8 %37, 1
  %39 = icmp eq i8 %38, 0
  br i1 %39, label %40, label %41, !prof !0
40:
  br label %45
41:
  %42 = add i8 %37, -1
  store i8 %42, ptr addrspace(1) %36, align 1
  %43 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %26, ptr %43, align 8
  %44 = getelementptr i8, ptr %43, i64 8
  store ptr %44, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %40
45:
  %46 = load i32, ptr addrspace(1) %1, align 4
  %47 = icmp eq i32 %46, 47
  br i1 %47, label %50, label %48, !prof !0
48:
  %49 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736064048955388, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %49
50:
  %51 = getelementptr i8, ptr addrspace(1) %1, i64 24
  store ptr addrspace(1) %2, ptr addrspace(1) %51, align 8
  %52 = getelementptr i8, ptr addrspace(1) %1, i64 4
  %53 = load i8, ptr addrspace(1) %52, align 1
  %54 = and i8 %53, 1
  %55 = icmp eq i8 %54, 0
  br i1 %55, label %56, label %57, !prof !0
56:
  ret ptr addrspace(1) null
57:
  %58 = add i8 %53, -1
  store i8 %58, ptr addrspace(1) %52, align 1
  %59 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %1, ptr %59, align 8
  %60 = getelementptr i8, ptr %59, i64 8
  store ptr %60, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %56
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { "statepoint-id"="0" }
attributes #1 = { "gc-leaf-function" }
attributes #2 = { "statepoint-id"="2" }
attributes #3 = { "statepoint-id"="4" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 916, i32 1009}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.handle.9(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = load i32, ptr addrspace(1) %1, align 4
  %5 = icmp eq i32 %4, 75
  br i1 %5, label %8, label %6, !prof !0
6:
  %7 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736064048955387, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %7
8:
  %9 = getelementptr i8, ptr addrspace(1) %1, i64 48
  %10 = load ptr addrspace(1), ptr addrspace(1) %9, align 8
  %11 = ptrtoint ptr addrspace(1) %10 to i64
  %12 = icmp uge i64 %11, 562949953421312
  br i1 %12, label %13, label %6, !prof !0
13:
  %14 = ptrtoint ptr addrspace(1) %10 to i64
  %15 = add i64 %14, -562949953421312
  %16 = bitcast i64 %15 to double
  %17 = fadd double %16, 7.000000e+00
  %18 = getelementptr i8, ptr addrspace(1) %1, i64 48
  %19 = bitcast double %17 to i64
  %20 = add i64 %19, 562949953421312
  %21 = inttoptr i64 %20 to ptr addrspace(1)
  store ptr addrspace(1) %21, ptr addrspace(1) %18, align 8
  %22 = fcmp olt double %17, 1.000000e+03
  %23 = xor i1 %22, true
  br i1 %23, label %24, label %30, !prof !1
24:
  %25 = fsub double %17, 1.000000e+03
  %26 = getelementptr i8, ptr addrspace(1) %1, i64 48
  %27 = bitcast double %25 to i64
  %28 = add i64 %27, 562949953421312
  %29 = inttoptr i64 %28 to ptr addrspace(1)
  store ptr addrspace(1) %29, ptr addrspace(1) %26, align 8
  br label %31
30:
  br label %31
31:
  %32 = getelementptr i8, ptr addrspace(1) %1, i64 24
  %33 = load ptr addrspace(1), ptr addrspace(1) %32, align 8
  %34 = load ptr addrspace(1), ptr inttoptr (i64 140070963141200 to ptr), align 8
  %35 = getelementptr i8, ptr addrspace(1) %1, i64 48
  %36 = load ptr addrspace(1), ptr addrspace(1) %35, align 8
  %37 = load ptr, ptr inttoptr (i64 140070963136120 to ptr), align 8
  %38 = load ptr, ptr inttoptr (i64 140070963136136 to ptr), align 8
  %39 = icmp ule ptr %37, %38
  br i1 %39, label %40, label %51, !prof !0
40:
  %41 = load volatile ptr addrspace(1), ptr inttoptr (i64 140070963136120 to ptr), align 8
  %42 = getelementptr i8, ptr addrspace(1) %41, i64 32
  store ptr addrspace(1) %42, ptr inttoptr (i64 140070963136120 to ptr), align 8
  store i64 25769803852, ptr addrspace(1) %41, align 4
  %43 = getelementptr i8, ptr addrspace(1) %41, i64 8
  store ptr addrspace(1) null, ptr addrspace(1) %43, align 8
  %44 = getelementptr i8, ptr addrspace(1) %41, i64 16
  store ptr addrspace(1) null, ptr addrspace(1) %44, align 8
  %45 = getelementptr i8, ptr addrspace(1) %41, i64 24
  store ptr addrspace(1) null, ptr addrspace(1) %45, align 8
  store i32 77, ptr addrspace(1) %41, align 4
  %46 = getelementptr i8, ptr addrspace(1) %41, i64 16
  store ptr addrspace(1) %36, ptr addrspace(1) %46, align 8
  store i32 78, ptr addrspace(1) %41, align 4
  %47 = getelementptr i8, ptr addrspace(1) %41, i64 24
  store ptr addrspace(1) null, ptr addrspace(1) %47, align 8
  %48 = ptrtoint ptr addrspace(1) %33 to i64
  %49 = add i64 %48, -8
  %50 = icmp ult i64 %49, 281474976710656
  br i1 %50, label %54, label %52, !prof !0
51:
  call void @collect() #4 [ "deopt"(ptr addrspace(1) %1, ptr addrspace(1) %34) ]
  br label %40
52:
  %53 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #5 [ "deopt"(i64 -2445736051164053495, ptr addrspace(1) %1, ptr addrspace(1) %2, ptr addrspace(1) %33, ptr addrspace(1) %34, ptr addrspace(1) %36) ]
  ret ptr addrspace(1) %53
54:
  %55 = load i32, ptr addrspace(1) %33, align 4
  %56 = icmp eq i32 %55, 61
  br i1 %56, label %57, label %52, !prof !0
57:
  %58 = getelementptr i8, ptr addrspace(1) %33, i64 32
  %59 = load ptr addrspace(1), ptr addrspace(1) %58, align 8
  %60 = ptrtoint ptr addrspace(1) %59 to i64
  %61 = add i64 %60, -8
  %62 = icmp ult i64 %61, 281474976710656
  br i1 %62, label %63, label %52, !prof !0
63:
  %64 = load i32, ptr addrspace(1) %59, align 4
  %65 = icmp eq i32 %64, 47
  br i1 %65, label %66, label %52, !prof !0
66:
  %67 = getelementptr i8, ptr addrspace(1) %41, i64 24
  store ptr addrspace(1) null, ptr addrspace(1) %67, align 8
  %68 = getelementptr i8, ptr addrspace(1) %59, i64 16
  %69 = load ptr addrspace(1), ptr addrspace(1) %68, align 8
  %70 = icmp eq ptr addrspace(1) %69, null
  br i1 %70, label %71, label %77, !prof !2
71:
  %72 = getelementptr i8, ptr addrspace(1) %59, i64 16
  store ptr addrspace(1) %41, ptr addrspace(1) %72, align 8
  %73 = getelementptr i8, ptr addrspace(1) %59, i64 4
  %74 = load i8, ptr addrspace(1) %73, align 1
  %75 = and i8 %74, 1
  %76 = icmp eq i8 %75, 0
  br i1 %76, label %83, label %84, !prof !0
77:
  %78 = getelementptr i8, ptr addrspace(1) %59, i64 24
  %79 = load ptr addrspace(1), ptr addrspace(1) %78, align 8
  %80 = ptrtoint ptr addrspace(1) %79 to i64
  %81 = add i64 %80, -8
  %82 = icmp ult i64 %81, 281474976710656
  br i1 %82, label %88, label %52, !prof !0
83:
  br label %98
84:
  %85 = add i8 %74, -1
  store i8 %85, ptr addrspace(1) %73, align 1
  %86 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %59, ptr %86, align 8
  %87 = getelementptr i8, ptr %86, i64 8
  store ptr %87, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %83
88:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 13, i32 154, ptr null, i32 2, ptr addrspace(1) %79, ptr addrspace(1) %41) #6
  %89 = getelementptr i8, ptr addrspace(1) %79, i64 4
  %90 = load i8, ptr addrspace(1) %89, align 1
  %91 = and i8 %90, 1
  %92 = icmp eq i8 %91, 0
  br i1 %92, label %93, label %94, !prof !0
93:
  br label %98
94:
  %95 = add i8 %90, -1
  store i8 %95, ptr addrspace(1) %89, align 1
  %96 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %79, ptr %96, align 8
  %97 = getelementptr i8, ptr %96, i64 8
  store ptr %97, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %93
98:
  %99 = load i32, ptr addrspace(1) %59, align 4
  %100 = icmp eq i32 %99, 47
  br i1 %100, label %103, label %101, !prof !0
101:
  %102 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #7 [ "deopt"(i64 -2445736064048955381, ptr addrspace(1) %1, ptr addrspace(1) %2, i64 -2445736068343922676, ptr addrspace(1) %33, i64 -2445736064048955378, ptr addrspace(1) %59, ptr addrspace(1) %41) ]
  ret ptr addrspace(1) %102
103:
  %104 = getelementptr i8, ptr addrspace(1) %59, i64 24
  store ptr addrspace(1) %41, ptr addrspace(1) %104, align 8
  %105 = getelementptr i8, ptr addrspace(1) %59, i64 4
  %106 = load i8, ptr addrspace(1) %105, align 1
  %107 = and i8 %106, 1
  %108 = icmp eq i8 %107, 0
  br i1 %108, label %109, label %112, !prof !0
109:
  %110 = call ptr @llvm.frameaddress.p0(i32 0)
  %111 = icmp ugt ptr %110, inttoptr (i64 140071078454728 to ptr)
  br i1 %111, label %118, label %116, !prof !0
112:
  %113 = add i8 %106, -1
  store i8 %113, ptr addrspace(1) %105, align 1
  %114 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %59, ptr %114, align 8
  %115 = getelementptr i8, ptr %114, i64 8
  store ptr %115, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %109
116:
  %117 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #8 [ "deopt"(i64 -2445736064048955381, ptr addrspace(1) %1, ptr addrspace(1) %2, i64 -2445736068343922673, ptr addrspace(1) %33) ]
  ret ptr addrspace(1) %117
118:
  %119 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %33) #9 [ "deopt"(i64 -2445736064048955381, ptr addrspace(1) %1, ptr addrspace(1) %2, i64 -2445736072638889968) ]
  %120 = ptrtoint ptr addrspace(1) %2 to i64
  %121 = add i64 %120, -8
  %122 = icmp ult i64 %121, 281474976710656
  br i1 %122, label %125, label %123, !prof !0
123:
  %124 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #10 [ "deopt"(i64 -2445736064048955375, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %124
125:
  %126 = load i32, ptr addrspace(1) %2, align 4
  %127 = icmp eq i32 %126, 78
  br i1 %127, label %128, label %123, !prof !0
128:
  %129 = getelementptr i8, ptr addrspace(1) %2, i64 16
  %130 = load ptr addrspace(1), ptr addrspace(1) %129, align 8
  %131 = ptrtoint ptr addrspace(1) %130 to i64
  %132 = icmp uge i64 %131, 562949953421312
  br i1 %132, label %133, label %123, !prof !0
133:
  %134 = ptrtoint ptr addrspace(1) %130 to i64
  %135 = add i64 %134, -562949953421312
  %136 = bitcast i64 %135 to double
  %137 = fsub double %136, 1.000000e+00
  %138 = getelementptr i8, ptr addrspace(1) %2, i64 16
  %139 = bitcast double %137 to i64
  %140 = add i64 %139, 562949953421312
  %141 = inttoptr i64 %140 to ptr addrspace(1)
  store ptr addrspace(1) %141, ptr addrspace(1) %138, align 8
  %142 = fcmp ogt double %137, 0.000000e+00
  br i1 %142, label %145, label %143, !prof !0
143:
  %144 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #11 [ "deopt"(i64 -2445736059753988078, ptr addrspace(1) %1, ptr addrspace(1) %2, i1 %142) ]
  ret ptr addrspace(1) %144
145:
  %146 = load i32, ptr addrspace(1) %1, align 4
  %147 = icmp eq i32 %146, 75
  br i1 %147, label %148, label %143, !prof !0
148:
  %149 = getelementptr i8, ptr addrspace(1) %1, i64 32
  %150 = load ptr addrspace(1), ptr addrspace(1) %149, align 8
  %151 = ptrtoint ptr addrspace(1) %150 to i64
  %152 = add i64 %151, -8
  %153 = icmp ult i64 %152, 281474976710656
  br i1 %153, label %154, label %143, !prof !0
154:
  %155 = load i32, ptr addrspace(1) %150, align 4
  %156 = icmp eq i32 %155, 47
  br i1 %156, label %157, label %143, !prof !0
157:
  %158 = getelementptr i8, ptr addrspace(1) %2, i64 24
  store ptr addrspace(1) null, ptr addrspace(1) %158, align 8
  %159 = getelementptr i8, ptr addrspace(1) %150, i64 16
  %160 = load ptr addrspace(1), ptr addrspace(1) %159, align 8
  %161 = icmp eq ptr addrspace(1) %160, null
  br i1 %161, label %162, label %168, !prof !2
162:
  %163 = getelementptr i8, ptr addrspace(1) %150, i64 16
  store ptr addrspace(1) %2, ptr addrspace(1) %163, align 8
  %164 = getelementptr i8, ptr addrspace(1) %150, i64 4
  %165 = load i8, ptr addrspace(1) %164, align 1
  %166 = and i8 %165, 1
  %167 = icmp eq i8 %166, 0
  br i1 %167, label %174, label %175, !prof !0
168:
  %169 = getelementptr i8, ptr addrspace(1) %150, i64 24
  %170 = load ptr addrspace(1), ptr addrspace(1) %169, align 8
  %171 = ptrtoint ptr addrspace(1) %170 to i64
  %172 = add i64 %171, -8
  %173 = icmp ult i64 %172, 281474976710656
  br i1 %173, label %181, label %179, !prof !0
174:
  br label %191
175:
  %176 = add i8 %165, -1
  store i8 %176, ptr addrspace(1) %164, align 1
  %177 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %150, ptr %177, align 8
  %178 = getelementptr i8, ptr %177, i64 8
  store ptr %178, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %174
179:
  %180 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #12 [ "deopt"(i64 -2445736072638889965, i64 -2445736068343922668, ptr addrspace(1) %1, i64 -2445736059753988075, ptr addrspace(1) %150, ptr addrspace(1) %2, i1 %161) ]
  ret ptr addrspace(1) %180
181:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 22, i32 154, ptr null, i32 2, ptr addrspace(1) %170, ptr addrspace(1) %2) #6
  %182 = getelementptr i8, ptr addrspace(1) %170, i64 4
  %183 = load i8, ptr addrspace(1) %182, align 1
  %184 = and i8 %183, 1
  %185 = icmp eq i8 %184, 0
  br i1 %185, label %186, label %187, !prof !0
186:
  br label %191
187:
  %188 = add i8 %183, -1
  store i8 %188, ptr addrspace(1) %182, align 1
  %189 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %170, ptr %189, align 8
  %190 = getelementptr i8, ptr %189, i64 8
  store ptr %190, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %186
191:
  %192 = load i32, ptr addrspace(1) %150, align 4
  %193 = icmp eq i32 %192, 47
  br i1 %193, label %196, label %194, !prof !0
194:
  %195 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #13 [ "deopt"(i64 -2445736072638889965, i64 -2445736068343922668, ptr addrspace(1) %1, i64 -2445736064048955369, ptr addrspace(1) %150, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %195
196:
  %197 = getelementptr i8, ptr addrspace(1) %150, i64 24
  store ptr addrspace(1) %2, ptr addrspace(1) %197, align 8
  %198 = getelementptr i8, ptr addrspace(1) %150, i64 4
  %199 = load i8, ptr addrspace(1) %198, align 1
  %200 = and i8 %199, 1
  %201 = icmp eq i8 %200, 0
  br i1 %201, label %202, label %204, !prof !0
202:
  %203 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %1) #14 [ "deopt"(i64 -2445736072638889965, i64 -2445736072638889960) ]
  ret ptr addrspace(1) null
204:
  %205 = add i8 %199, -1
  store i8 %205, ptr addrspace(1) %198, align 1
  %206 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %150, ptr %206, align 8
  %207 = getelementptr i8, ptr %206, i64 8
  store ptr %207, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %202
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare void @collect() #0
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare ptr @llvm.frameaddress.p0(i32 immarg) #1
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1)) #2
attributes #0 = { "stackmap-runtime" }
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(none) }
attributes #2 = { "stackmap-miss" }
attributes #3 = { "statepoint-id"="5" }
attributes #4 = { "stackmap-live-values" "statepoint-id"="7" }
attributes #5 = { "statepoint-id"="9" }
attributes #6 = { "gc-leaf-function" }
attributes #7 = { "statepoint-id"="14" }
attributes #8 = { "statepoint-id"="15" }
attributes #9 = { "statepoint-id"="16" "statepoint-num-patch-bytes"="107" }
attributes #10 = { "statepoint-id"="17" }
attributes #11 = { "statepoint-id"="18" }
attributes #12 = { "statepoint-id"="21" }
attributes #13 = { "statepoint-id"="23" }
attributes #14 = { "statepoint-id"="24" "statepoint-num-patch-bytes"="107" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 11, i32 1512}
!2 = !{!"branch_weights", i32 7223, i32 7980}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.handle.11(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = load i32, ptr addrspace(1) %1, align 4
  %5 = icmp eq i32 %4, 68
  br i1 %5, label %8, label %6, !prof !0
6:
  %7 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736064048955367, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %7
8:
  %9 = getelementptr i8, ptr addrspace(1) %1, i64 48
  %10 = load ptr addrspace(1), ptr addrspace(1) %9, align 8
  %11 = ptrtoint ptr addrspace(1) %10 to i64
  %12 = icmp uge i64 %11, 562949953421312
  br i1 %12, label %13, label %6, !prof !0
13:
  %14 = ptrtoint ptr addrspace(1) %10 to i64
  %15 = add i64 %14, -562949953421312
  %16 = bitcast i64 %15 to double
  %17 = fcmp oeq double %16, 0.000000e+00
  br i1 %17, label %18, label %22, !prof !1
18:
  %19 = ptrtoint ptr addrspace(1) %2 to i64
  %20 = add i64 %19, -8
  %21 = icmp ult i64 %20, 281474976710656
  br i1 %21, label %29, label %6, !prof !0
22:
  %23 = getelementptr i8, ptr addrspace(1) %1, i64 24
  %24 = load ptr addrspace(1), ptr addrspace(1) %23, align 8
  %25 = load ptr addrspace(1), ptr inttoptr (i64 140070963141200 to ptr), align 8
  %26 = ptrtoint ptr addrspace(1) %2 to i64
  %27 = add i64 %26, -8
  %28 = icmp ult i64 %27, 281474976710656
  br i1 %28, label %45, label %6, !prof !0
29:
  %30 = load i32, ptr addrspace(1) %2, align 4
  %31 = icmp eq i32 %30, 78
  br i1 %31, label %32, label %6, !prof !0
32:
  %33 = getelementptr i8, ptr addrspace(1) %2, i64 16
  %34 = load ptr addrspace(1), ptr addrspace(1) %33, align 8
  %35 = getelementptr i8, ptr addrspace(1) %1, i64 48
  store ptr addrspace(1) %34, ptr addrspace(1) %35, align 8
  %36 = getelementptr i8, ptr addrspace(1) %1, i64 4
  %37 = load i8, ptr addrspace(1) %36, align 1
  %38 = and i8 %37, 1
  %39 = icmp eq i8 %38, 0
  br i1 %39, label %40, label %41, !prof !0
40:
  br label %151
41:
  %42 = add i8 %37, -1
  store i8 %42, ptr addrspace(1) %36, align 1
  %43 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %1, ptr %43, align 8
  %44 = getelementptr i8, ptr %43, i64 8
  store ptr %44, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %40
45:
  %46 = load i32, ptr addrspace(1) %2, align 4
  %47 = icmp eq i32 %46, 78
  br i1 %47, label %48, label %6, !prof !0
48:
  %49 = getelementptr i8, ptr addrspace(1) %2, i64 16
  %50 = load ptr addrspace(1), ptr addrspace(1) %49, align 8
  %51 = ptrtoint ptr addrspace(1) %50 to i64
  %52 = icmp uge i64 %51, 562949953421312
  br i1 %52, label %53, label %6, !prof !0
53:
  %54 = ptrtoint ptr addrspace(1) %10 to i64
  %55 = add i64 %54, -562949953421312
  %56 = bitcast i64 %55 to double
  %57 = ptrtoint ptr addrspace(1) %50 to i64
  %58 = add i64 %57, -562949953421312
  %59 = bitcast i64 %58 to double
  %60 = fadd double %56, %59
  %61 = load ptr, ptr inttoptr (i64 140070963136120 to ptr), align 8
  %62 = load ptr, ptr inttoptr (i64 140070963136136 to ptr), align 8
  %63 = icmp ule ptr %61, %62
  br i1 %63, label %64, label %78, !prof !0
64:
  %65 = load volatile ptr addrspace(1), ptr inttoptr (i64 140070963136120 to ptr), align 8
  %66 = getelementptr i8, ptr addrspace(1) %65, i64 32
  store ptr addrspace(1) %66, ptr inttoptr (i64 140070963136120 to ptr), align 8
  store i64 25769803852, ptr addrspace(1) %65, align 4
  %67 = getelementptr i8, ptr addrspace(1) %65, i64 8
  store ptr addrspace(1) null, ptr addrspace(1) %67, align 8
  %68 = getelementptr i8, ptr addrspace(1) %65, i64 16
  store ptr addrspace(1) null, ptr addrspace(1) %68, align 8
  %69 = getelementptr i8, ptr addrspace(1) %65, i64 24
  store ptr addrspace(1) null, ptr addrspace(1) %69, align 8
  store i32 77, ptr addrspace(1) %65, align 4
  %70 = getelementptr i8, ptr addrspace(1) %65, i64 16
  %71 = bitcast double %60 to i64
  %72 = add i64 %71, 562949953421312
  %73 = inttoptr i64 %72 to ptr addrspace(1)
  store ptr addrspace(1) %73, ptr addrspace(1) %70, align 8
  store i32 78, ptr addrspace(1) %65, align 4
  %74 = getelementptr i8, ptr addrspace(1) %65, i64 24
  store ptr addrspace(1) null, ptr addrspace(1) %74, align 8
  %75 = ptrtoint ptr addrspace(1) %24 to i64
  %76 = add i64 %75, -8
  %77 = icmp ult i64 %76, 281474976710656
  br i1 %77, label %79, label %6, !prof !0
78:
  call void @collect() #4 [ "deopt"(ptr addrspace(1) %1, ptr addrspace(1) %25) ]
  br label %64
79:
  %80 = load i32, ptr addrspace(1) %24, align 4
  %81 = icmp eq i32 %80, 61
  br i1 %81, label %82, label %6, !prof !0
82:
  %83 = getelementptr i8, ptr addrspace(1) %24, i64 32
  %84 = load ptr addrspace(1), ptr addrspace(1) %83, align 8
  %85 = ptrtoint ptr addrspace(1) %84 to i64
  %86 = add i64 %85, -8
  %87 = icmp ult i64 %86, 281474976710656
  br i1 %87, label %88, label %6, !prof !0
88:
  %89 = load i32, ptr addrspace(1) %84, align 4
  %90 = icmp eq i32 %89, 47
  br i1 %90, label %91, label %6, !prof !0
91:
  %92 = getelementptr i8, ptr addrspace(1) %65, i64 24
  store ptr addrspace(1) null, ptr addrspace(1) %92, align 8
  %93 = getelementptr i8, ptr addrspace(1) %84, i64 16
  %94 = load ptr addrspace(1), ptr addrspace(1) %93, align 8
  %95 = icmp eq ptr addrspace(1) %94, null
  br i1 %95, label %96, label %102, !prof !2
96:
  %97 = getelementptr i8, ptr addrspace(1) %84, i64 16
  store ptr addrspace(1) %65, ptr addrspace(1) %97, align 8
  %98 = getelementptr i8, ptr addrspace(1) %84, i64 4
  %99 = load i8, ptr addrspace(1) %98, align 1
  %100 = and i8 %99, 1
  %101 = icmp eq i8 %100, 0
  br i1 %101, label %108, label %109, !prof !0
102:
  %103 = getelementptr i8, ptr addrspace(1) %84, i64 24
  %104 = load ptr addrspace(1), ptr addrspace(1) %103, align 8
  %105 = ptrtoint ptr addrspace(1) %104 to i64
  %106 = add i64 %105, -8
  %107 = icmp ult i64 %106, 281474976710656
  br i1 %107, label %113, label %6, !prof !0
108:
  br label %123
109:
  %110 = add i8 %99, -1
  store i8 %110, ptr addrspace(1) %98, align 1
  %111 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %84, ptr %111, align 8
  %112 = getelementptr i8, ptr %111, i64 8
  store ptr %112, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %108
113:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 31, i32 154, ptr null, i32 2, ptr addrspace(1) %104, ptr addrspace(1) %65) #5
  %114 = getelementptr i8, ptr addrspace(1) %104, i64 4
  %115 = load i8, ptr addrspace(1) %114, align 1
  %116 = and i8 %115, 1
  %117 = icmp eq i8 %116, 0
  br i1 %117, label %118, label %119, !prof !0
118:
  br label %123
119:
  %120 = add i8 %115, -1
  store i8 %120, ptr addrspace(1) %114, align 1
  %121 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %104, ptr %121, align 8
  %122 = getelementptr i8, ptr %121, i64 8
  store ptr %122, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %118
123:
  %124 = load i32, ptr addrspace(1) %84, align 4
  %125 = icmp eq i32 %124, 47
  br i1 %125, label %128, label %126, !prof !0
126:
  %127 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #6 [ "deopt"(i64 -2445736068343922659, ptr addrspace(1) %1, i64 -2445736068343922658, ptr addrspace(1) %24, i64 -2445736064048955360, ptr addrspace(1) %84, ptr addrspace(1) %65) ]
  ret ptr addrspace(1) %127
128:
  %129 = getelementptr i8, ptr addrspace(1) %84, i64 24
  store ptr addrspace(1) %65, ptr addrspace(1) %129, align 8
  %130 = getelementptr i8, ptr addrspace(1) %84, i64 4
  %131 = load i8, ptr addrspace(1) %130, align 1
  %132 = and i8 %131, 1
  %133 = icmp eq i8 %132, 0
  br i1 %133, label %134, label %137, !prof !0
134:
  %135 = call ptr @llvm.frameaddress.p0(i32 0)
  %136 = icmp ugt ptr %135, inttoptr (i64 140071078454728 to ptr)
  br i1 %136, label %143, label %141, !prof !0
137:
  %138 = add i8 %131, -1
  store i8 %138, ptr addrspace(1) %130, align 1
  %139 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %84, ptr %139, align 8
  %140 = getelementptr i8, ptr %139, i64 8
  store ptr %140, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %134
141:
  %142 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #7 [ "deopt"(i64 -2445736068343922659, ptr addrspace(1) %1, i64 -2445736068343922655, ptr addrspace(1) %24) ]
  ret ptr addrspace(1) %142
143:
  %144 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %24) #8 [ "deopt"(i64 -2445736068343922659, ptr addrspace(1) %1, i64 -2445736072638889950) ]
  %145 = load i32, ptr addrspace(1) %1, align 4
  %146 = icmp eq i32 %145, 68
  br i1 %146, label %149, label %147, !prof !0
147:
  %148 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #9 [ "deopt"(i64 -2445736064048955357, ptr addrspace(1) %1, i64 562949953421312) ]
  ret ptr addrspace(1) %148
149:
  %150 = getelementptr i8, ptr addrspace(1) %1, i64 48
  store ptr addrspace(1) inttoptr (i64 562949953421312 to ptr addrspace(1)), ptr addrspace(1) %150, align 8
  br label %151
151:
  ret ptr addrspace(1) null
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare void @collect() #0
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare ptr @llvm.frameaddress.p0(i32 immarg) #1
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1)) #2
attributes #0 = { "stackmap-runtime" }
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(none) }
attributes #2 = { "stackmap-miss" }
attributes #3 = { "statepoint-id"="25" }
attributes #4 = { "stackmap-live-values" "statepoint-id"="26" }
attributes #5 = { "gc-leaf-function" }
attributes #6 = { "statepoint-id"="32" }
attributes #7 = { "statepoint-id"="33" }
attributes #8 = { "statepoint-id"="34" "statepoint-num-patch-bytes"="107" }
attributes #9 = { "statepoint-id"="35" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 2201, i32 2200}
!2 = !{!"branch_weights", i32 7223, i32 7980}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.turn.8(ptr addrspace(1) %0, ptr addrspace(1) %1) gc "statepoint-example" {
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 36, i32 125, ptr null, i32 2, ptr addrspace(1) %1, ptr addrspace(1) inttoptr (i64 1 to ptr addrspace(1))) #2
  %3 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 37, i32 85, ptr null, i32 1, ptr addrspace(1) %1) #2
  %4 = icmp eq ptr addrspace(1) %3, inttoptr (i64 3 to ptr addrspace(1))
  %5 = xor i1 %4, true
  br i1 %5, label %8, label %6, !prof !0
6:
  %7 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736064048955354, ptr addrspace(1) %1, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %7
8:
  %9 = ptrtoint ptr addrspace(1) %3 to i64
  %10 = add i64 %9, -8
  %11 = icmp ult i64 %10, 281474976710656
  br i1 %11, label %12, label %6, !prof !0
12:
  %13 = load i32, ptr addrspace(1) %3, align 4
  %14 = icmp eq i32 %13, 47
  br i1 %14, label %15, label %6, !prof !0
15:
  %16 = getelementptr i8, ptr addrspace(1) %3, i64 16
  %17 = load ptr addrspace(1), ptr addrspace(1) %16, align 8
  %18 = ptrtoint ptr addrspace(1) %17 to i64
  %19 = add i64 %18, -8
  %20 = icmp ult i64 %19, 281474976710656
  br i1 %20, label %21, label %6, !prof !0
21:
  %22 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 40, i32 104, ptr null, i32 1, ptr addrspace(1) %17) #2
  %23 = icmp eq ptr addrspace(1) %22, inttoptr (i64 3 to ptr addrspace(1))
  %24 = xor i1 %23, true
  br i1 %24, label %25, label %6, !prof !0
25:
  %26 = getelementptr i8, ptr addrspace(1) %3, i64 16
  store ptr addrspace(1) %22, ptr addrspace(1) %26, align 8
  %27 = getelementptr i8, ptr addrspace(1) %3, i64 4
  %28 = load i8, ptr addrspace(1) %27, align 1
  %29 = and i8 %28, 1
  %30 = icmp eq i8 %29, 0
  br i1 %30, label %31, label %34, !prof !0
31:
  %32 = call ptr @llvm.frameaddress.p0(i32 0)
  %33 = icmp ugt ptr %32, inttoptr (i64 140071078454728 to ptr)
  br i1 %33, label %40, label %38, !prof !0
34:
  %35 = add i8 %28, -1
  store i8 %35, ptr addrspace(1) %27, align 1
  %36 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %3, ptr %36, align 8
  %37 = getelementptr i8, ptr %36, i64 8
  store ptr %37, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %31
38:
  %39 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #4 [ "deopt"(i64 -2445736059753988055, ptr addrspace(1) %1, ptr addrspace(1) %1, ptr addrspace(1) %17) ]
  ret ptr addrspace(1) %39
40:
  %41 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %1, ptr addrspace(1) %17) #5 [ "deopt"(i64 -2445736068343922646, ptr addrspace(1) %1) ]
  %42 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 43, i32 85, ptr null, i32 1, ptr addrspace(1) %1) #2
  %43 = icmp eq ptr addrspace(1) %42, inttoptr (i64 3 to ptr addrspace(1))
  %44 = xor i1 %43, true
  br i1 %44, label %47, label %45, !prof !0
45:
  %46 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #6 [ "deopt"(i64 -2445736068343922644, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %46
47:
  %48 = ptrtoint ptr addrspace(1) %42 to i64
  %49 = add i64 %48, -8
  %50 = icmp ult i64 %49, 281474976710656
  br i1 %50, label %51, label %45, !prof !0
51:
  %52 = load i32, ptr addrspace(1) %42, align 4
  %53 = icmp eq i32 %52, 47
  br i1 %53, label %54, label %45, !prof !0
54:
  %55 = getelementptr i8, ptr addrspace(1) %42, i64 16
  %56 = load ptr addrspace(1), ptr addrspace(1) %55, align 8
  %57 = icmp eq ptr addrspace(1) %56, null
  %58 = xor i1 %57, true
  br i1 %58, label %59, label %61, !prof !1
59:
  %60 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %1) #7 [ "deopt"(i64 -2445736072638889938) ]
  br label %62
61:
  br label %62
62:
  ret ptr addrspace(1) null
}
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr @llvm.frameaddress.p0(i32 immarg) #0
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1), ptr addrspace(1)) #1
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1)) #1
attributes #0 = { nocallback nofree nosync nounwind willreturn memory(none) }
attributes #1 = { "stackmap-miss" }
attributes #2 = { "gc-leaf-function" }
attributes #3 = { "statepoint-id"="38" }
attributes #4 = { "statepoint-id"="41" }
attributes #5 = { "statepoint-id"="42" "statepoint-num-patch-bytes"="107" }
attributes #6 = { "statepoint-id"="44" }
attributes #7 = { "statepoint-id"="46" "statepoint-num-patch-bytes"="57" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 7134, i32 21394}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.wake.7(ptr addrspace(1) %0, ptr addrspace(1) %1) gc "statepoint-example" {
  %3 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 47, i32 85, ptr null, i32 1, ptr addrspace(1) %1) #0
  %4 = icmp eq ptr addrspace(1) %3, inttoptr (i64 3 to ptr addrspace(1))
  %5 = xor i1 %4, true
  br i1 %5, label %8, label %6, !prof !0
6:
  %7 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #1 [ "deopt"(i64 -2445736068343922640, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %7
8:
  %9 = ptrtoint ptr addrspace(1) %3 to i64
  %10 = icmp ugt i64 %9, 1
  br i1 %10, label %11, label %12, !prof !1
11:
  ret ptr addrspace(1) null
12:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 49, i32 125, ptr null, i32 2, ptr addrspace(1) %1, ptr addrspace(1) inttoptr (i64 2 to ptr addrspace(1))) #0
  %13 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 50, i32 85, ptr null, i32 1, ptr addrspace(1) %1) #0
  %14 = icmp eq ptr addrspace(1) %13, inttoptr (i64 3 to ptr addrspace(1))
  %15 = xor i1 %14, true
  br i1 %15, label %18, label %16, !prof !0
16:
  %17 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736068343922637, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %17
18:
  %19 = ptrtoint ptr addrspace(1) %13 to i64
  %20 = add i64 %19, -8
  %21 = icmp ult i64 %20, 281474976710656
  br i1 %21, label %22, label %16, !prof !0
22:
  %23 = load i32, ptr addrspace(1) %13, align 4
  %24 = icmp eq i32 %23, 47
  br i1 %24, label %25, label %16, !prof !0
25:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 53, i32 154, ptr null, i32 2, ptr addrspace(1) %1, ptr addrspace(1) null) #0
  %26 = load i32, ptr addrspace(1) %13, align 4
  %27 = icmp eq i32 %26, 47
  br i1 %27, label %30, label %28, !prof !0
28:
  %29 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736072638889932, i64 -2445736064048955338, ptr addrspace(1) %13, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %29
30:
  %31 = getelementptr i8, ptr addrspace(1) %13, i64 16
  %32 = load ptr addrspace(1), ptr addrspace(1) %31, align 8
  %33 = icmp eq ptr addrspace(1) %32, null
  br i1 %33, label %34, label %40, !prof !2
34:
  %35 = getelementptr i8, ptr addrspace(1) %13, i64 16
  store ptr addrspace(1) %1, ptr addrspace(1) %35, align 8
  %36 = getelementptr i8, ptr addrspace(1) %13, i64 4
  %37 = load i8, ptr addrspace(1) %36, align 1
  %38 = and i8 %37, 1
  %39 = icmp eq i8 %38, 0
  br i1 %39, label %46, label %47, !prof !0
40:
  %41 = getelementptr i8, ptr addrspace(1) %13, i64 24
  %42 = load ptr addrspace(1), ptr addrspace(1) %41, align 8
  %43 = ptrtoint ptr addrspace(1) %42 to i64
  %44 = add i64 %43, -8
  %45 = icmp ult i64 %44, 281474976710656
  br i1 %45, label %51, label %28, !prof !0
46:
  br label %61
47:
  %48 = add i8 %37, -1
  store i8 %48, ptr addrspace(1) %36, align 1
  %49 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %13, ptr %49, align 8
  %50 = getelementptr i8, ptr %49, i64 8
  store ptr %50, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %46
51:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 55, i32 154, ptr null, i32 2, ptr addrspace(1) %42, ptr addrspace(1) %1) #0
  %52 = getelementptr i8, ptr addrspace(1) %42, i64 4
  %53 = load i8, ptr addrspace(1) %52, align 1
  %54 = and i8 %53, 1
  %55 = icmp eq i8 %54, 0
  br i1 %55, label %56, label %57, !prof !0
56:
  br label %61
57:
  %58 = add i8 %53, -1
  store i8 %58, ptr addrspace(1) %52, align 1
  %59 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %42, ptr %59, align 8
  %60 = getelementptr i8, ptr %59, i64 8
  store ptr %60, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %56
61:
  %62 = load i32, ptr addrspace(1) %13, align 4
  %63 = icmp eq i32 %62, 47
  br i1 %63, label %66, label %64, !prof !0
64:
  %65 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #4 [ "deopt"(i64 -2445736072638889932, i64 -2445736064048955336, ptr addrspace(1) %13, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %65
66:
  %67 = getelementptr i8, ptr addrspace(1) %13, i64 24
  store ptr addrspace(1) %1, ptr addrspace(1) %67, align 8
  %68 = getelementptr i8, ptr addrspace(1) %13, i64 4
  %69 = load i8, ptr addrspace(1) %68, align 1
  %70 = and i8 %69, 1
  %71 = icmp eq i8 %70, 0
  br i1 %71, label %72, label %73, !prof !0
72:
  ret ptr addrspace(1) null
73:
  %74 = add i8 %69, -1
  store i8 %74, ptr addrspace(1) %68, align 1
  %75 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %13, ptr %75, align 8
  %76 = getelementptr i8, ptr %75, i64 8
  store ptr %76, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %72
}
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { "gc-leaf-function" }
attributes #1 = { "statepoint-id"="48" }
attributes #2 = { "statepoint-id"="51" }
attributes #3 = { "statepoint-id"="54" }
attributes #4 = { "statepoint-id"="56" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 8645, i32 34579}
!2 = !{!"branch_weights", i32 7223, i32 7980}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.isEmpty.2(ptr addrspace(1) %0, ptr addrspace(1) %1) gc "statepoint-example" {
  %3 = load i32, ptr addrspace(1) %1, align 4
  %4 = icmp eq i32 %3, 47
  br i1 %4, label %7, label %5, !prof !0
5:
  %6 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736068343922631, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %6
7:
  %8 = getelementptr i8, ptr addrspace(1) %1, i64 16
  %9 = load ptr addrspace(1), ptr addrspace(1) %8, align 8
  %10 = icmp eq ptr addrspace(1) %9, null
  %11 = zext i1 %10 to i64
  %12 = add i64 %11, 1
  %13 = inttoptr i64 %12 to ptr addrspace(1)
  ret ptr addrspace(1) %13
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
attributes #0 = { "statepoint-id"="57" }
!0 = !{!"branch_weights", i32 10000, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.pop.4(ptr addrspace(1) %0, ptr addrspace(1) %1) gc "statepoint-example" {
  %3 = load i32, ptr addrspace(1) %1, align 4
  %4 = icmp eq i32 %3, 47
  br i1 %4, label %7, label %5, !prof !0
5:
  %6 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736068343922630, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %6
7:
  %8 = getelementptr i8, ptr addrspace(1) %1, i64 16
  %9 = load ptr addrspace(1), ptr addrspace(1) %8, align 8
  %10 = ptrtoint ptr addrspace(1) %9 to i64
  %11 = add i64 %10, -8
  %12 = icmp ult i64 %11, 281474976710656
  br i1 %12, label %13, label %5, !prof !0
13:
  %14 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 59, i32 104, ptr null, i32 1, ptr addrspace(1) %9) #1
  %15 = icmp eq ptr addrspace(1) %14, inttoptr (i64 3 to ptr addrspace(1))
  %16 = xor i1 %15, true
  br i1 %16, label %17, label %5, !prof !0
17:
  %18 = getelementptr i8, ptr addrspace(1) %1, i64 16
  store ptr addrspace(1) %14, ptr addrspace(1) %18, align 8
  %19 = getelementptr i8, ptr addrspace(1) %1, i64 4
  %20 = load i8, ptr addrspace(1) %19, align 1
  %21 = and i8 %20, 1
  %22 = icmp eq i8 %21, 0
  br i1 %22, label %23, label %24, !prof !0
23:
  ret ptr addrspace(1) %9
24:
  %25 = add i8 %20, -1
  store i8 %25, ptr addrspace(1) %19, align 1
  %26 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %1, ptr %26, align 8
  %27 = getelementptr i8, ptr %26, i64 8
  store ptr %27, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %23
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { "statepoint-id"="58" }
attributes #1 = { "gc-leaf-function" }
!0 = !{!"branch_weights", i32 10000, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.run.loop89(ptr %0) gc "statepoint-example" {
  %2 = getelementptr i8, ptr %0, i64 24
  %3 = load ptr addrspace(1), ptr %2, align 8
  %4 = getelementptr i8, ptr %0, i64 32
  %5 = load ptr addrspace(1), ptr %4, align 8
  %6 = getelementptr i8, ptr %0, i64 40
  %7 = load ptr addrspace(1), ptr %6, align 8
  %8 = ptrtoint ptr addrspace(1) %7 to i64
  %9 = icmp uge i64 %8, 562949953421312
  br i1 %9, label %12, label %10, !prof !0
10:
  %11 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736059753988036, ptr addrspace(1) %3, ptr addrspace(1) %5, ptr addrspace(1) %7) ]
  ret ptr addrspace(1) %11
12:
  %13 = ptrtoint ptr addrspace(1) %7 to i64
  %14 = add i64 %13, -562949953421312
  %15 = bitcast i64 %14 to double
  br label %16
16:
  %17 = phi double [ %15, %12 ], [ %57, %62 ]
  %18 = ptrtoint ptr addrspace(1) %3 to i64
  %19 = add i64 %18, -8
  %20 = icmp ult i64 %19, 281474976710656
  br i1 %20, label %23, label %21, !prof !0
21:
  %22 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736055459020739, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, ptr addrspace(1) %3) ]
  ret ptr addrspace(1) %22
23:
  %24 = load i32, ptr addrspace(1) %3, align 4
  %25 = icmp eq i32 %24, 47
  br i1 %25, label %26, label %21, !prof !0
26:
  %27 = getelementptr i8, ptr addrspace(1) %3, i64 16
  %28 = load ptr addrspace(1), ptr addrspace(1) %27, align 8
  %29 = icmp eq ptr addrspace(1) %28, null
  %30 = xor i1 %29, true
  br i1 %30, label %31, label %35, !prof !1
31:
  %32 = ptrtoint ptr addrspace(1) %28 to i64
  %33 = add i64 %32, -8
  %34 = icmp ult i64 %33, 281474976710656
  br i1 %34, label %36, label %21, !prof !0
35:
  br label %63
36:
  %37 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 64, i32 104, ptr null, i32 1, ptr addrspace(1) %28) #4
  %38 = icmp eq ptr addrspace(1) %37, inttoptr (i64 3 to ptr addrspace(1))
  %39 = xor i1 %38, true
  br i1 %39, label %40, label %21, !prof !0
40:
  %41 = getelementptr i8, ptr addrspace(1) %3, i64 16
  store ptr addrspace(1) %37, ptr addrspace(1) %41, align 8
  %42 = getelementptr i8, ptr addrspace(1) %3, i64 4
  %43 = load i8, ptr addrspace(1) %42, align 1
  %44 = and i8 %43, 1
  %45 = icmp eq i8 %44, 0
  br i1 %45, label %46, label %49, !prof !0
46:
  %47 = call ptr @llvm.frameaddress.p0(i32 0)
  %48 = icmp ugt ptr %47, inttoptr (i64 140071078454728 to ptr)
  br i1 %48, label %55, label %53, !prof !0
49:
  %50 = add i8 %43, -1
  store i8 %50, ptr addrspace(1) %42, align 1
  %51 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %3, ptr %51, align 8
  %52 = getelementptr i8, ptr %51, i64 8
  store ptr %52, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %46
53:
  %54 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #5 [ "deopt"(i64 -2445736055459020735, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, ptr addrspace(1) %28) ]
  ret ptr addrspace(1) %54
55:
  %56 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %28) #6 [ "deopt"(i64 -2445736059753988030, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17) ]
  %57 = fadd double %17, 1.000000e+00
  %58 = fcmp oeq double %57, 9.999830e+05
  %59 = xor i1 %58, true
  br i1 %59, label %62, label %60, !prof !0
60:
  %61 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #7 [ "deopt"(i64 -2445736055459020733, ptr addrspace(1) %3, ptr addrspace(1) %5, double %57, i1 %58) ]
  ret ptr addrspace(1) %61
62:
  br label %16
63:
  %64 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #8 [ "deopt"(i64 -2445736064048955324, ptr addrspace(1) %5, double %17) ]
  ret ptr addrspace(1) %64
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare ptr @llvm.frameaddress.p0(i32 immarg) #0
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1)) #1
attributes #0 = { nocallback nofree nosync nounwind willreturn memory(none) }
attributes #1 = { "stackmap-miss" }
attributes #2 = { "statepoint-id"="60" }
attributes #3 = { "statepoint-id"="61" }
attributes #4 = { "gc-leaf-function" }
attributes #5 = { "statepoint-id"="65" }
attributes #6 = { "statepoint-id"="66" "statepoint-num-patch-bytes"="107" }
attributes #7 = { "statepoint-id"="67" }
attributes #8 = { "statepoint-id"="68" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 47990, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.handle.10(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = ptrtoint ptr addrspace(1) %2 to i64
  %5 = add i64 %4, -8
  %6 = icmp ult i64 %5, 281474976710656
  br i1 %6, label %9, label %7, !prof !0
7:
  %8 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736064048955323, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %8
9:
  %10 = load i32, ptr addrspace(1) %2, align 4
  %11 = icmp eq i32 %10, 78
  br i1 %11, label %12, label %7, !prof !0
12:
  %13 = getelementptr i8, ptr addrspace(1) %2, i64 16
  %14 = load ptr addrspace(1), ptr addrspace(1) %13, align 8
  %15 = ptrtoint ptr addrspace(1) %14 to i64
  %16 = icmp uge i64 %15, 562949953421312
  br i1 %16, label %17, label %7, !prof !0
17:
  %18 = ptrtoint ptr addrspace(1) %14 to i64
  %19 = add i64 %18, -562949953421312
  %20 = bitcast i64 %19 to double
  %21 = fadd double %20, 1.000000e+00
  %22 = getelementptr i8, ptr addrspace(1) %2, i64 16
  %23 = bitcast double %21 to i64
  %24 = add i64 %23, 562949953421312
  %25 = inttoptr i64 %24 to ptr addrspace(1)
  store ptr addrspace(1) %25, ptr addrspace(1) %22, align 8
  %26 = load i32, ptr addrspace(1) %1, align 4
  %27 = icmp eq i32 %26, 61
  br i1 %27, label %30, label %28, !prof !0
28:
  %29 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736064048955322, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %29
30:
  %31 = getelementptr i8, ptr addrspace(1) %1, i64 24
  %32 = load ptr addrspace(1), ptr addrspace(1) %31, align 8
  %33 = ptrtoint ptr addrspace(1) %32 to i64
  %34 = add i64 %33, -8
  %35 = icmp ult i64 %34, 281474976710656
  br i1 %35, label %36, label %28, !prof !0
36:
  %37 = call ptr @llvm.frameaddress.p0(i32 0)
  %38 = icmp ugt ptr %37, inttoptr (i64 140071078454728 to ptr)
  br i1 %38, label %39, label %28, !prof !0
39:
  %40 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %32, ptr addrspace(1) %2) #4 [ "deopt"(i64 -2445736072638889913) ]
  ret ptr addrspace(1) null
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr @llvm.frameaddress.p0(i32 immarg) #0
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1), ptr addrspace(1)) #1
attributes #0 = { nocallback nofree nosync nounwind willreturn memory(none) }
attributes #1 = { "stackmap-miss" }
attributes #2 = { "statepoint-id"="69" }
attributes #3 = { "statepoint-id"="70" }
attributes #4 = { "statepoint-id"="71" "statepoint-num-patch-bytes"="82" }
!0 = !{!"branch_weights", i32 10000, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.handle.12(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = load i32, ptr addrspace(1) %1, align 4
  %5 = icmp eq i32 %4, 54
  br i1 %5, label %8, label %6, !prof !0
6:
  %7 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736064048955320, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %7
8:
  %9 = getelementptr i8, ptr addrspace(1) %1, i64 48
  %10 = load ptr addrspace(1), ptr addrspace(1) %9, align 8
  %11 = ptrtoint ptr addrspace(1) %2 to i64
  %12 = add i64 %11, -8
  %13 = icmp ult i64 %12, 281474976710656
  br i1 %13, label %14, label %6, !prof !0
14:
  %15 = load i32, ptr addrspace(1) %2, align 4
  %16 = icmp eq i32 %15, 78
  br i1 %16, label %17, label %6, !prof !0
17:
  %18 = getelementptr i8, ptr addrspace(1) %2, i64 16
  %19 = load ptr addrspace(1), ptr addrspace(1) %18, align 8
  %20 = ptrtoint ptr addrspace(1) %10 to i64
  %21 = icmp uge i64 %20, 562949953421312
  br i1 %21, label %22, label %6, !prof !0
22:
  %23 = ptrtoint ptr addrspace(1) %19 to i64
  %24 = icmp uge i64 %23, 562949953421312
  br i1 %24, label %25, label %6, !prof !0
25:
  %26 = ptrtoint ptr addrspace(1) %10 to i64
  %27 = add i64 %26, -562949953421312
  %28 = bitcast i64 %27 to double
  %29 = ptrtoint ptr addrspace(1) %19 to i64
  %30 = add i64 %29, -562949953421312
  %31 = bitcast i64 %30 to double
  %32 = fadd double %28, %31
  %33 = getelementptr i8, ptr addrspace(1) %1, i64 48
  %34 = bitcast double %32 to i64
  %35 = add i64 %34, 562949953421312
  %36 = inttoptr i64 %35 to ptr addrspace(1)
  store ptr addrspace(1) %36, ptr addrspace(1) %33, align 8
  %37 = fcmp olt double %32, 9.999830e+05
  %38 = xor i1 %37, true
  br i1 %38, label %39, label %45, !prof !1
39:
  %40 = fsub double %32, 9.999830e+05
  %41 = getelementptr i8, ptr addrspace(1) %1, i64 48
  %42 = bitcast double %40 to i64
  %43 = add i64 %42, 562949953421312
  %44 = inttoptr i64 %43 to ptr addrspace(1)
  store ptr addrspace(1) %44, ptr addrspace(1) %41, align 8
  br label %46
45:
  br label %46
46:
  ret ptr addrspace(1) null
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
attributes #0 = { "statepoint-id"="72" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 7, i32 6600}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.send.6(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 74, i32 85, ptr null, i32 1, ptr addrspace(1) %1) #2
  %5 = icmp eq ptr addrspace(1) %4, inttoptr (i64 3 to ptr addrspace(1))
  %6 = xor i1 %5, true
  br i1 %6, label %9, label %7, !prof !0
7:
  %8 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736064048955317, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %8
9:
  %10 = ptrtoint ptr addrspace(1) %4 to i64
  %11 = add i64 %10, -8
  %12 = icmp ult i64 %11, 281474976710656
  br i1 %12, label %13, label %7, !prof !0
13:
  %14 = load i32, ptr addrspace(1) %4, align 4
  %15 = icmp eq i32 %14, 47
  br i1 %15, label %16, label %7, !prof !0
16:
  %17 = ptrtoint ptr addrspace(1) %2 to i64
  %18 = add i64 %17, -8
  %19 = icmp ult i64 %18, 281474976710656
  br i1 %19, label %20, label %7, !prof !0
20:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 77, i32 154, ptr null, i32 2, ptr addrspace(1) %2, ptr addrspace(1) null) #2
  %21 = load i32, ptr addrspace(1) %4, align 4
  %22 = icmp eq i32 %21, 47
  br i1 %22, label %25, label %23, !prof !0
23:
  %24 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #4 [ "deopt"(i64 -2445736068343922612, ptr addrspace(1) %1, i64 -2445736064048955314, ptr addrspace(1) %4, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %24
25:
  %26 = getelementptr i8, ptr addrspace(1) %4, i64 16
  %27 = load ptr addrspace(1), ptr addrspace(1) %26, align 8
  %28 = icmp eq ptr addrspace(1) %27, null
  br i1 %28, label %29, label %35, !prof !1
29:
  %30 = getelementptr i8, ptr addrspace(1) %4, i64 16
  store ptr addrspace(1) %2, ptr addrspace(1) %30, align 8
  %31 = getelementptr i8, ptr addrspace(1) %4, i64 4
  %32 = load i8, ptr addrspace(1) %31, align 1
  %33 = and i8 %32, 1
  %34 = icmp eq i8 %33, 0
  br i1 %34, label %41, label %42, !prof !0
35:
  %36 = getelementptr i8, ptr addrspace(1) %4, i64 24
  %37 = load ptr addrspace(1), ptr addrspace(1) %36, align 8
  %38 = ptrtoint ptr addrspace(1) %37 to i64
  %39 = add i64 %38, -8
  %40 = icmp ult i64 %39, 281474976710656
  br i1 %40, label %46, label %23, !prof !0
41:
  br label %56
42:
  %43 = add i8 %32, -1
  store i8 %43, ptr addrspace(1) %31, align 1
  %44 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %4, ptr %44, align 8
  %45 = getelementptr i8, ptr %44, i64 8
  store ptr %45, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %41
46:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 79, i32 154, ptr null, i32 2, ptr addrspace(1) %37, ptr addrspace(1) %2) #2
  %47 = getelementptr i8, ptr addrspace(1) %37, i64 4
  %48 = load i8, ptr addrspace(1) %47, align 1
  %49 = and i8 %48, 1
  %50 = icmp eq i8 %49, 0
  br i1 %50, label %51, label %52, !prof !0
51:
  br label %56
52:
  %53 = add i8 %48, -1
  store i8 %53, ptr addrspace(1) %47, align 1
  %54 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %37, ptr %54, align 8
  %55 = getelementptr i8, ptr %54, i64 8
  store ptr %55, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %51
56:
  %57 = load i32, ptr addrspace(1) %4, align 4
  %58 = icmp eq i32 %57, 47
  br i1 %58, label %61, label %59, !prof !0
59:
  %60 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #5 [ "deopt"(i64 -2445736068343922612, ptr addrspace(1) %1, i64 -2445736064048955312, ptr addrspace(1) %4, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %60
61:
  %62 = getelementptr i8, ptr addrspace(1) %4, i64 24
  store ptr addrspace(1) %2, ptr addrspace(1) %62, align 8
  %63 = getelementptr i8, ptr addrspace(1) %4, i64 4
  %64 = load i8, ptr addrspace(1) %63, align 1
  %65 = and i8 %64, 1
  %66 = icmp eq i8 %65, 0
  br i1 %66, label %67, label %70, !prof !0
67:
  %68 = call ptr @llvm.frameaddress.p0(i32 0)
  %69 = icmp ugt ptr %68, inttoptr (i64 140071078454728 to ptr)
  br i1 %69, label %76, label %74, !prof !0
70:
  %71 = add i8 %64, -1
  store i8 %71, ptr addrspace(1) %63, align 1
  %72 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %4, ptr %72, align 8
  %73 = getelementptr i8, ptr %72, i64 8
  store ptr %73, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %67
74:
  %75 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #6 [ "deopt"(i64 -2445736068343922607, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %75
76:
  %77 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %1) #7 [ "deopt"(i64 -2445736072638889902) ]
  ret ptr addrspace(1) null
}
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare ptr @llvm.frameaddress.p0(i32 immarg) #0
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1)) #1
attributes #0 = { nocallback nofree nosync nounwind willreturn memory(none) }
attributes #1 = { "stackmap-miss" }
attributes #2 = { "gc-leaf-function" }
attributes #3 = { "statepoint-id"="75" }
attributes #4 = { "statepoint-id"="78" }
attributes #5 = { "statepoint-id"="80" }
attributes #6 = { "statepoint-id"="81" }
attributes #7 = { "statepoint-id"="82" "statepoint-num-patch-bytes"="107" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 7223, i32 7980}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.run.loop89(ptr %0) gc "statepoint-example" {
  %2 = getelementptr i8, ptr %0, i64 24
  %3 = load ptr addrspace(1), ptr %2, align 8
  %4 = getelementptr i8, ptr %0, i64 32
  %5 = load ptr addrspace(1), ptr %4, align 8
  %6 = getelementptr i8, ptr %0, i64 40
  %7 = load ptr addrspace(1), ptr %6, align 8
  %8 = ptrtoint ptr addrspace(1) %7 to i64
  %9 = icmp uge i64 %8, 562949953421312
  br i1 %9, label %12, label %10, !prof !0
10:
  %11 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736059753988013, ptr addrspace(1) %3, ptr addrspace(1) %5, ptr addrspace(1) %7) ]
  ret ptr addrspace(1) %11
12:
  %13 = ptrtoint ptr addrspace(1) %7 to i64
  %14 = add i64 %13, -562949953421312
  %15 = bitcast i64 %14 to double
  br label %16
16:
  %17 = phi double [ %15, %12 ], [ %62, %61 ]
  %18 = ptrtoint ptr addrspace(1) %3 to i64
  %19 = add i64 %18, -8
  %20 = icmp ult i64 %19, 281474976710656
  br i1 %20, label %23, label %21, !prof !0
21:
  %22 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736055459020716, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, ptr addrspace(1) %3) ]
  ret ptr addrspace(1) %22
23:
  %24 = load i32, ptr addrspace(1) %3, align 4
  %25 = icmp eq i32 %24, 47
  br i1 %25, label %26, label %21, !prof !0
26:
  %27 = getelementptr i8, ptr addrspace(1) %3, i64 16
  %28 = load ptr addrspace(1), ptr addrspace(1) %27, align 8
  %29 = icmp eq ptr addrspace(1) %28, null
  %30 = xor i1 %29, true
  br i1 %30, label %31, label %35, !prof !1
31:
  %32 = ptrtoint ptr addrspace(1) %28 to i64
  %33 = add i64 %32, -8
  %34 = icmp ult i64 %33, 281474976710656
  br i1 %34, label %36, label %21, !prof !0
35:
  br label %63
36:
  %37 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 87, i32 104, ptr null, i32 1, ptr addrspace(1) %28) #4
  %38 = icmp eq ptr addrspace(1) %37, inttoptr (i64 3 to ptr addrspace(1))
  %39 = xor i1 %38, true
  br i1 %39, label %40, label %21, !prof !0
40:
  %41 = getelementptr i8, ptr addrspace(1) %3, i64 16
  store ptr addrspace(1) %37, ptr addrspace(1) %41, align 8
  %42 = getelementptr i8, ptr addrspace(1) %3, i64 4
  %43 = load i8, ptr addrspace(1) %42, align 1
  %44 = and i8 %43, 1
  %45 = icmp eq i8 %44, 0
  br i1 %45, label %46, label %49, !prof !0
46:
  %47 = call ptr @llvm.frameaddress.p0(i32 0)
  %48 = icmp ugt ptr %47, inttoptr (i64 140071078454728 to ptr)
  br i1 %48, label %55, label %53, !prof !0
49:
  %50 = add i8 %43, -1
  store i8 %50, ptr addrspace(1) %42, align 1
  %51 = load ptr, ptr inttoptr (i64 140070963136152 to ptr), align 8
  store ptr addrspace(1) %3, ptr %51, align 8
  %52 = getelementptr i8, ptr %51, i64 8
  store ptr %52, ptr inttoptr (i64 140070963136152 to ptr), align 8
  br label %46
53:
  %54 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #5 [ "deopt"(i64 -2445736055459020712, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, ptr addrspace(1) %28) ]
  ret ptr addrspace(1) %54
55:
  %56 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %28) #6 [ "deopt"(i64 -2445736059753988007, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17) ]
  %57 = fadd double %17, 1.000000e+00
  %58 = fcmp oeq double %57, 9.999830e+05
  br i1 %58, label %59, label %60, !prof !2
59:
  br label %61
60:
  br label %61
61:
  %62 = phi double [ %57, %60 ], [ 0.000000e+00, %59 ]
  br label %16
63:
  %64 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #7 [ "deopt"(i64 -2445736064048955301, ptr addrspace(1) %5, double %17) ]
  ret ptr addrspace(1) %64
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare ptr @llvm.frameaddress.p0(i32 immarg) #0
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1)) #1
attributes #0 = { nocallback nofree nosync nounwind willreturn memory(none) }
attributes #1 = { "stackmap-miss" }
attributes #2 = { "statepoint-id"="83" }
attributes #3 = { "statepoint-id"="84" }
attributes #4 = { "gc-leaf-function" }
attributes #5 = { "statepoint-id"="88" }
attributes #6 = { "statepoint-id"="89" "statepoint-num-patch-bytes"="107" }
attributes #7 = { "statepoint-id"="91" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 59846, i32 1}
!2 = !{!"branch_weights", i32 8, i32 59846}
