//! Chooses the board from the target.

use std::{env, fs, io};

fn main() -> io::Result<()> {
    let board = match env::var("TARGET").as_deref() {
        Ok("thumbv7em-none-eabihf") => "mps2-an386",
        Ok("thumbv6m-none-eabi") => "microbit",
        Ok("riscv32imac-unknown-none-elf") => "virt",
        other => return Err(io::Error::other(format!("no board for the target {other:?}"))),
    };
    let out = env::var("OUT_DIR").map_err(io::Error::other)?;
    fs::copy(format!("memory/{board}.x"), format!("{out}/memory.x"))?;
    // cortex-m-rt's script includes memory.x itself.
    if board == "virt" {
        println!("cargo::rustc-link-arg=-Tmemory.x");
    }
    println!("cargo::rustc-link-arg=-Tlink.x");
    println!("cargo::rustc-link-search={out}");
    println!(r#"cargo::rustc-check-cfg=cfg(board, values("mps2-an386", "microbit", "virt"))"#);
    println!(r#"cargo::rustc-cfg=board="{board}""#);
    println!("cargo::rerun-if-changed=memory");
    Ok(())
}
