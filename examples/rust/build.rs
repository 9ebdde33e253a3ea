use std::{env, path::Path, process::Command};

fn main() {
    println!("cargo:rerun-if-changed=rules.rw");
    let status = Command::new("rewrite")
        .args(["gen", "rules.rw", "--target", "rust", "-o"])
        .arg(Path::new(&env::var_os("OUT_DIR").unwrap()).join("rules.rs"))
        .status()
        .expect("`rewrite` is not on the PATH");
    assert!(status.success(), "rules.rw has an error, or a rule that is not proved");
}
