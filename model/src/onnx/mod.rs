//! Reads a feed-forward network from ONNX, as the function over the real numbers that its exact weights give.

mod arithmetic;
mod call;
mod layout;
mod linear;
mod messages;
mod pointwise;
mod stored;
mod tensor;

use crate::graph::{Graph, Id, Node};
use crate::limits::{MAX_NETWORK_INPUTS, MAX_NETWORK_OUTPUTS, MAX_ONNX_BYTES};
use arithmetic::Arithmetic;
use call::Call;
use messages::{DOUBLE, FLOAT, GraphProto, ModelProto, NodeProto, ValueInfoProto};
use prost::Message;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use tensor::{Element, Tensor};

/// Before this version, operators broadcast by other rules, where they don't just repeat the last dimensions.
const OLDEST_OPSET: i64 = 6;
const RECURRENT: [&str; 5] = ["LSTM", "GRU", "RNN", "Loop", "Scan"];

/// A network as a graph in which state `i` is input `i`.
#[derive(Debug)]
pub struct Net {
    pub graph: Graph,
    pub outputs: Vec<Id>,
    pub input_count: usize,
    /// The inputs' number and names, for a message.
    pub inputs: String,
}

impl Net {
    /// With the first `count` numbers that the file's outputs give. Nodes that only later outputs need are not read.
    pub fn read(path: &Path, count: usize) -> Result<Self, String> {
        if !(1..=MAX_NETWORK_OUTPUTS).contains(&count) {
            return Err(format!("a network needs 1 to {MAX_NETWORK_OUTPUTS} names in `outputs`"));
        }
        let (graph, opset) = decode(path)?;
        if let Some(node) = graph.node.iter().find(|node| RECURRENT.contains(&&*node.op_type)) {
            let mend =
                "only a feed-forward network can be certified. Export one step, with its memory as states in [updates]";
            return Err(format!("{} is recurrent; {mend}", title(node)));
        }
        let folder = path.parent().unwrap_or(path);
        let mut run = Run { graph: &graph, folder, opset, arithmetic: Arithmetic::default(), values: HashMap::new() };
        let (input_count, inputs) = run.feed()?;
        let (mut outputs, mut listed) = (Vec::new(), Vec::new());
        for output in &graph.output {
            let tensor = run.compute(&output.name)?;
            listed.push(format!("{} in {:?}", tensor.elements.len(), output.name));
            for &element in &tensor.elements {
                outputs
                    .push(run.arithmetic.node(element).map_err(|cause| format!("output {:?}: {cause}", output.name))?);
            }
            if outputs.len() >= count {
                break;
            }
        }
        if outputs.len() != count {
            return Err(format!("`outputs` lists {count}, but the network gives {}", counted(outputs.len(), &listed)));
        }
        Ok(Self { graph: run.arithmetic.graph, outputs, input_count, inputs })
    }
}

fn decode(path: &Path) -> Result<(GraphProto, i64), String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_ONNX_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| format!("can't be read: {error}"))? as u64 > MAX_ONNX_BYTES {
        return Err(format!("an ONNX file may be at most {} MiB", MAX_ONNX_BYTES >> 20));
    } else if bytes.starts_with(b"PK") {
        return Err("this is a checkpoint or another archive; export the network to ONNX".into());
    } else if bytes.starts_with(b"version https://git-lfs") {
        return Err("this is only Git LFS's pointer to the network; run `git lfs pull`".into());
    }
    let model = ModelProto::decode(&*bytes).map_err(|error| format!("this is damaged, or is not ONNX: {error}"))?;
    match model.graph.zip(model.opset_import.iter().find(|set| is_standard(&set.domain))) {
        Some((graph, set)) if set.version >= OLDEST_OPSET => Ok((graph, set.version)),
        Some((_, set)) => Err(format!("it has opset {}; export it with opset {OLDEST_OPSET} or later", set.version)),
        None => Err("this is cut short, or is not ONNX: it has no graph or no opset".into()),
    }
}

fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

/// A node as a viewer such as Netron shows it. The file's text is quoted, so it can't hold a terminal's escape codes.
fn title(node: &NodeProto) -> String {
    let (operator, output) = (node.op_type.escape_debug(), node.output.first().map_or("", String::as_str));
    if node.name.is_empty() {
        format!("the {operator} node that gives {output:?}")
    } else {
        format!("the {operator} node {:?}", node.name)
    }
}

fn counted(total: usize, parts: &[String]) -> String {
    format!("{total} number{} ({})", if total == 1 { "" } else { "s" }, parts.join(", "))
}

/// One pass through the file's graph, with expressions in place of numbers.
struct Run<'a> {
    graph: &'a GraphProto,
    folder: &'a Path,
    opset: i64,
    arithmetic: Arithmetic,
    values: HashMap<&'a str, Tensor>,
}

impl<'a> Run<'a> {
    /// Numbers the elements of the inputs in order. Returns how many they are, as a number and for a message.
    fn feed(&mut self) -> Result<(usize, String), String> {
        // Older files list the weights among the inputs.
        let weights: HashSet<_> = self.graph.initializer.iter().map(|tensor| &tensor.name).collect();
        let (mut count, mut listed) = (0, Vec::new());
        for input in self.graph.input.iter().filter(|input| !weights.contains(&input.name)) {
            let shape = input_shape(input).map_err(|cause| format!("the input {:?} {cause}", input.name))?;
            let size = shape.iter().fold(1usize, |size, &length| size.saturating_mul(length));
            if size > MAX_NETWORK_INPUTS - count {
                let name = &input.name;
                return Err(format!(
                    "the input {name:?} has the shape {shape:?}, but a network may take at most {MAX_NETWORK_INPUTS} numbers"
                ));
            }
            let elements =
                (count..count + size).map(|i| Element::Node(self.arithmetic.graph.push(Node::State(i as u8))));
            self.values.insert(&input.name, Tensor { shape, elements: elements.collect() });
            listed.push(format!("{size} in {:?}", input.name));
            count += size;
        }
        Ok((count, counted(count, &listed)))
    }

    /// Runs the nodes that `output` needs and that have not run yet. ONNX lists each after those that it reads.
    fn compute(&mut self, output: &'a str) -> Result<Tensor, String> {
        let (mut wanted, mut nodes) = (HashSet::from([output]), Vec::new());
        for node in self.graph.node.iter().rev() {
            if node.output.iter().any(|name| wanted.contains(&**name) && !self.values.contains_key(&**name)) {
                wanted.extend(node.input.iter().map(String::as_str).filter(|name| !name.is_empty()));
                nodes.push(node);
            }
        }
        for stored in self.graph.initializer.iter().filter(|stored| wanted.contains(&*stored.name)) {
            let tensor = stored::read(stored, self.folder, &mut self.arithmetic);
            self.values.insert(&stored.name, tensor.map_err(|cause| format!("the tensor {:?}: {cause}", stored.name))?);
        }
        for node in nodes.into_iter().rev() {
            let results = self.run(node).map_err(|cause| format!("{}: {cause}", title(node)))?;
            self.values.extend(node.output.iter().map(String::as_str).zip(results));
        }
        self.values.get(output).cloned().ok_or(format!("no node gives the output {output:?}"))
    }

    fn run(&mut self, node: &NodeProto) -> Result<Vec<Tensor>, String> {
        if !is_standard(&node.domain) {
            return Err(format!("operators of the domain {:?} are not supported", node.domain));
        }
        let input = |name: &String| match self.values.get(&**name) {
            None if !name.is_empty() => Err(format!("it reads {name:?}, which no earlier node gives")),
            given => Ok(given),
        };
        let inputs = node.input.iter().map(input).collect::<Result<_, _>>()?;
        let (call, arithmetic) = (&Call { node, inputs, opset: self.opset, folder: self.folder }, &mut self.arithmetic);
        let results = match &*node.op_type {
            "Split" => layout::split(call)?,
            "Gemm" => vec![linear::gemm(call, arithmetic)?],
            "MatMul" => vec![linear::matmul(call, arithmetic)?],
            "Conv" => vec![linear::conv(call, arithmetic)?],
            "BatchNormalization" => vec![linear::batch_normalization(call, arithmetic)?],
            "LayerNormalization" => vec![linear::layer_normalization(call, arithmetic)?],
            "Constant" => vec![stored::constant(call, arithmetic)?],
            "ConstantOfShape" => vec![stored::filled(call, arithmetic)?],
            _ => match layout::apply(call).transpose().or_else(|| pointwise::apply(call, arithmetic).transpose()) {
                Some(result) => vec![result?],
                None => return Err("this operator is not supported; `docs/policies.md` lists those that are".into()),
            },
        };
        arithmetic.spend(results.iter().map(|result| result.elements.len()).sum())?;
        Ok(results)
    }
}

/// A dimension without a length is the batch's, which is one here.
fn input_shape(input: &ValueInfoProto) -> Result<Vec<usize>, &'static str> {
    let tensor = input.r#type.as_ref().and_then(|kind| kind.tensor_type.as_ref());
    let tensor = tensor
        .filter(|tensor| matches!(tensor.elem_type, FLOAT | DOUBLE))
        .ok_or("is not of 32-bit or 64-bit floats")?;
    let lengths = tensor.shape.as_ref().ok_or("has no shape")?.dim.iter();
    Ok(lengths.map(|length| usize::try_from(length.dim_value).unwrap_or(1).max(1)).collect())
}
