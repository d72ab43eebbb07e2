//! The values of `--method` and `--device`. The library's own types know nothing of clap.

use crate::Method;
use crate::device::{Device, DeviceError};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

pub fn methods() -> impl TypedValueParser<Value = Method> {
    one_of(Method::ALL, Method::name, |method| match method {
        Method::Default => "A small network, learned with the verifier in the loop",
        Method::Paper => "The published method: 512 neurons, trained and checked on a 50 by 50 grid",
        Method::Quadratic => "x'Px, with A'P + PA = -I",
        Method::OptimizedQuadratic => "x'Px, with A'P + PA = -Q for a trained Q",
    })
}

pub fn devices() -> impl TypedValueParser<Value = Device> {
    one_of(Device::ALL, Device::name, |device| match device {
        Device::Cpu => "burn's flex, on the CPU",
        Device::Ndarray => "burn's ndarray, on the CPU (cargo feature `ndarray`)",
        Device::Cuda => "The default NVIDIA GPU (cargo feature `cuda`)",
        Device::Wgpu => "The default GPU through wgpu (cargo feature `wgpu`)",
    })
}

/// The error, with what to do about it.
pub fn explain_device(error: &DeviceError) -> String {
    match error {
        DeviceError::NotBuiltIn { device } => {
            format!("{error}: build it with `--features {}`, or use `--device cpu`", device.name())
        }
        DeviceError::Unavailable { .. } => format!("{error}. Install the GPU's driver, or use `--device cpu`"),
    }
}

fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    name: fn(T) -> &'static str,
    help: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let names = PossibleValuesParser::new(all.iter().map(|&value| PossibleValue::new(name(value)).help(help(value))));
    names.try_map(move |typed| all.iter().copied().find(|&value| name(value) == typed).ok_or("no such value"))
}
