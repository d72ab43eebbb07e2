//! The burn back end that learning runs on. No proof depends on it.

use serde::Serialize;

/// A back end of burn. All but [`Device::Cpu`] need the cargo feature of the same name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Device {
    /// burn's flex, on the CPU.
    #[default]
    Cpu,
    /// burn's ndarray, on the CPU.
    Ndarray,
    /// The default NVIDIA GPU.
    Cuda,
    /// The default adapter of wgpu: a GPU, or a driver that does its work in software.
    Wgpu,
}

/// Why learning can't run on the back end that was asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum DeviceError {
    /// Its cargo feature was off when this was built.
    #[error("this build of roacert has no {} back end", .device.name())]
    NotBuiltIn {
        /// The back end.
        device: Device,
    },
    /// This machine has nothing for it to run on.
    #[error("the {} back end can't start on this machine: {cause}", .device.name())]
    Unavailable {
        /// The back end.
        device: Device,
        /// What it reported.
        cause: String,
    },
}

impl Device {
    /// Every back end, whether or not this build has it.
    pub const ALL: &[Self] = &[Self::Cpu, Self::Ndarray, Self::Cuda, Self::Wgpu];

    /// Its name on the command line, and that of its cargo feature.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Ndarray => "ndarray",
            Self::Cuda => "cuda",
            Self::Wgpu => "wgpu",
        }
    }

    /// burn's handle for this back end, without autodiff. The GPU constructors are lazy, and would panic
    /// at the first tensor where there is no GPU, so those back ends are asked first.
    pub(crate) fn burn(self) -> Result<burn::tensor::Device, DeviceError> {
        match self {
            Self::Cpu => Ok(burn::tensor::Device::flex()),
            #[cfg(feature = "ndarray")]
            #[allow(deprecated)]
            Self::Ndarray => Ok(burn::tensor::Device::ndarray()),
            #[cfg(feature = "cuda")]
            Self::Cuda => {
                let first = burn::tensor::Device::enumerate(burn::tensor::DeviceType::Cuda).into_iter().next();
                first.ok_or(DeviceError::Unavailable { device: self, cause: "no NVIDIA driver reports a GPU".into() })
            }
            #[cfg(feature = "wgpu")]
            Self::Wgpu => WGPU.clone(),
            #[allow(unreachable_patterns, reason = "a build may have every back end")]
            _ => Err(DeviceError::NotBuiltIn { device: self }),
        }
    }
}

/// A process can start wgpu only once.
#[cfg(feature = "wgpu")]
static WGPU: std::sync::LazyLock<Result<burn::tensor::Device, DeviceError>> = std::sync::LazyLock::new(|| {
    use burn::tensor::{DeviceKind, wgpu::WgpuInitError};
    burn::tensor::Device::wgpu_options().init().or_else(|error| {
        let cause = match error {
            // The program that calls this library has started it already.
            WgpuInitError::Registration { .. } => return Ok(burn::tensor::Device::wgpu(DeviceKind::DefaultDevice)),
            WgpuInitError::AdapterUnavailable { message, .. } => format!("it finds no adapter ({message})"),
            other => other.to_string(),
        };
        Err(DeviceError::Unavailable { device: Device::Wgpu, cause })
    })
});
