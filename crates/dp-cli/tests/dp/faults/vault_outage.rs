//! The `dp` command with its secret store out of reach.

use std::net::Ipv4Addr;

use dp_testkit::{Direction, FaultProxy, Proxy, SftpServer, Vault, pattern};

use crate::harness::{User, finish, run, sftp_settings, tree, wait_until};

#[test]
#[ignore = "needs OpenSSH and Vault: cargo xtask test"]
fn a_job_from_openssh_waits_for_vault_only_once_it_has_worked_and_not_for_ever() {
    let (user, vault, server) = (User::new(), Vault::start(), SftpServer::openssh());
    let (to_vault, to_server) = (FaultProxy::start(), Proxy::start(server.port()));
    let port = to_vault.forward(Ipv4Addr::LOCALHOST, vault.port());
    let remote = format!("{}\nresolver = 'login'", sftp_settings(&server, to_server.port()));
    user.configure(&format!(
        "[resolvers.login]\ntype = 'vault'\naddress = 'http://127.0.0.1:{port}'\nmount = 'secret'\npath = 'partner'
        [remotes.patient]\n{remote}
        [remotes.hasty]\n{remote}\nrotation-wait = '1s'"
    ));
    let rotate = |password: &str| {
        server.set_password(password);
        vault.put_secret("partner", &[("password", password)]);
    };
    let (old, new) = (b"old".to_vec(), pattern(1, 4_000_000));
    server.put("file", &new);
    user.write("in/file", &old);
    let assert_holds = |bytes: &Vec<u8>| assert!(tree(&user.path("in")).values().eq([bytes]));
    let copy = |remote: &str| {
        let mut command = user.command(&format!("cp {remote}:file in/file"));
        command.env("VAULT_TOKEN", vault.root_token());
        command
    };
    rotate("first");

    to_vault.go_down(|| run(&mut copy("patient"))).fails(4, &format!("127.0.0.1:{port}"));
    assert_holds(&old);

    for (faults, remote) in [(1, "hasty"), (2, "patient")] {
        to_server.stall_after(Direction::ToClient, 1_000_000);
        let mut running = copy(remote).spawn().unwrap();
        wait_until(|| to_server.faults() == faults);
        rotate(remote);
        to_vault.go_down(|| {
            let before = to_vault.turned_away();
            to_server.drop_connections();
            to_server.resume();
            wait_until(|| to_vault.turned_away() > before);
            wait_until(|| remote == "patient" || running.try_wait().unwrap().is_some());
        });
        if remote == "hasty" {
            finish(running).fails(4, "no working credentials came within 1s");
            assert_holds(&old);
        } else {
            finish(running).ok();
            assert_holds(&new);
        }
    }
    assert_eq!(server.failed_logins(), 2);
}
