use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::mpsc;

use stackmap_runtime::{Case, LoadOptions, Mapping, Options};

use crate::support::process::isolated;
use crate::support::{Build, Vm, site};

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
