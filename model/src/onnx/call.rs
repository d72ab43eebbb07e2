//! A node's inputs and attributes.

use super::messages::{AttributeProto, NodeProto};
use super::tensor::{Element, Tensor};
use std::path::Path;

pub struct Call<'a> {
    pub node: &'a NodeProto,
    /// None where an optional input is left out.
    pub inputs: Vec<Option<&'a Tensor>>,
    pub opset: i64,
    /// Where external data lies.
    pub folder: &'a Path,
}

impl Call<'_> {
    pub fn optional(&self, index: usize) -> Option<&Tensor> {
        self.inputs.get(index).copied().flatten()
    }

    pub fn input(&self, index: usize) -> Result<&Tensor, String> {
        self.optional(index).ok_or(format!("its input {} is missing", index + 1))
    }

    /// All of them, and at least one.
    pub fn every_input(&self) -> Result<Vec<&Tensor>, String> {
        (0..self.inputs.len().max(1)).map(|index| self.input(index)).collect()
    }

    pub fn attribute(&self, name: &str) -> Option<&AttributeProto> {
        self.node.attribute.iter().find(|attribute| attribute.name == name)
    }

    pub fn integer(&self, name: &str, default: i64) -> i64 {
        self.attribute(name).map_or(default, |attribute| attribute.i)
    }

    pub fn float(&self, name: &str, default: f32) -> Element {
        Element::Number(self.attribute(name).map_or(default, |attribute| attribute.f).into())
    }

    /// A list that older opsets give as an attribute, and newer ones as the input at `index`.
    pub fn list(&self, name: &str, index: usize) -> Result<Option<Vec<i64>>, String> {
        match self.attribute(name) {
            Some(attribute) => Ok(Some(attribute.ints.clone())),
            None => self.optional(index).map(Tensor::integers).transpose(),
        }
    }
}
