use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;

use stackmap_runtime::{Case, LoadOptions, Mapping, Options};

use crate::support::process::isolated;
use crate::support::{Build, Vm, scale, site};

#[test]
fn parent_and_child_patch_independently() {
    isolated(|| {
        for mapping in [Mapping::Dual, Mapping::Private] {
            let vm = Vm::with(Options::new().mapping(mapping));
            let code = vm.load(&Build::usual().toolkit(crate::caches::IR), &LoadOptions::new());
            let answer =
                |value: u64| unsafe { site(&code, 1).add(Case::new().constant(value)) }.unwrap();
            let get = || vm.call(&code, "get", &[0]);
            answer(1);

            // The child has no such thread, and must not wait for it.
            let (runtime, (attach, attached), (finish, finished)) =
                (vm.runtime.clone(), mpsc::channel(), mpsc::channel::<()>());
            let bystander = std::thread::spawn(move || {
                let _mutator = runtime.attach().unwrap();
                attach.send(()).unwrap();
                finished.recv().unwrap_err();
            });
            attached.recv().unwrap();

            let (mut parent, mut child) = UnixStream::pair().unwrap();
            let pid = unsafe { libc::fork() };
            if pid == 0 {
                child.read_exact(&mut [0]).unwrap();
                let inherited = get();
                answer(3);
                vm.mutator.stop_the_world(|_| ()).unwrap();
                unsafe { libc::_exit((10 * inherited + get()) as i32) };
            }
            answer(2);
            parent.write_all(&[0]).unwrap();
            let mut status = 0;
            unsafe { libc::waitpid(pid, &mut status, 0) };
            assert_eq!((libc::WIFEXITED(status), libc::WEXITSTATUS(status), get()), (true, 13, 2));
            drop(finish);
            bystander.join().unwrap();
        }
    });
}

#[test]
fn a_child_can_load_code_whatever_another_thread_was_loading() {
    let object = Build::usual().toolkit(crate::caches::IR);
    isolated(|| {
        let runtime = stackmap_runtime::Runtime::with_options(Options::new().gdb(true)).unwrap();
        let load = || unsafe { runtime.load(&object, &LoadOptions::new()) }.is_ok();
        let fork_and_load = || unsafe {
            let (pid, mut status) = (libc::fork(), -1);
            if pid == 0 {
                libc::alarm(20);
                libc::_exit((!load()).into());
            }
            libc::waitpid(pid, &mut status, 0);
            status
        };
        let stop = AtomicBool::new(false);
        let failure = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !stop.load(Relaxed) {
                    assert!(load())
                }
            });
            let failure =
                (0..scale("STRESS_FORKS", 50)).map(|_| fork_and_load()).find(|&status| status != 0);
            stop.store(true, Relaxed);
            failure
        });
        assert_eq!(failure, None);
    });
}
