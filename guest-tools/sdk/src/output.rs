//! What a tool may return: a `String`, an [`Image`], a [`Structured`] value, or an [`Output`] of several blocks.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::bindings::exports::toolmoat::tool::tools as wit;
use crate::{Error, Result, schema};

/// A type that a tool may return.
pub trait IntoOutput {
    /// The result as the host receives it.
    fn into_output(self) -> Result<Output>;

    /// The JSON Schema of the result's structured part, if it has one.
    fn schema() -> Option<Value> {
        None
    }
}

/// A result of any number of blocks. The host redacts it, and then cuts it to the `output` limit.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Output {
    content: Vec<wit::Content>,
    structured: Option<String>,
    truncated: bool,
}

impl Output {
    /// A result with no block yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a block of text.
    pub fn text(self, text: impl Into<String>) -> Self {
        self.with(wit::Content::Text(text.into()))
    }

    /// Adds a picture.
    pub fn image(self, image: Image) -> Self {
        self.with(wit::Content::Image(image.0))
    }

    /// Adds any other block of the Model Context Protocol, as its JSON object: audio, a resource or a link to one.
    pub fn other(self, block: &Value) -> Self {
        self.with(wit::Content::Other(block.to_string()))
    }

    /// Says whether the tool itself left something out.
    pub fn truncated(self, truncated: bool) -> Self {
        Self { truncated, ..self }
    }

    fn with(mut self, block: wit::Content) -> Self {
        self.content.push(block);
        self
    }

    pub(crate) fn into_wit(self) -> wit::Output {
        let extra = self.truncated.then(|| r#"{"truncated":true}"#.to_owned());
        wit::Output { content: self.content, structured: self.structured, extra }
    }
}

/// A picture, bounded by the `image` limit.
#[derive(Clone, Debug)]
pub struct Image(wit::Image);

impl Image {
    /// `media_type` is such as `image/png`, and `data` is the encoded file, not base64.
    pub fn new(media_type: impl Into<String>, data: impl Into<Vec<u8>>) -> Self {
        Self(wit::Image { media_type: media_type.into(), data: data.into() })
    }
}

/// A result that programs can read. `T` is a struct, and gives the tool its output schema.
#[derive(Clone, Debug)]
#[must_use]
pub struct Structured<T> {
    value: T,
    output: Output,
}

impl<T> Structured<T> {
    /// Unless [`text`](Self::text) or [`image`](Self::image) is called, the model reads `value` as JSON.
    pub fn new(value: T) -> Self {
        Self { value, output: Output::new() }
    }

    /// The value, for a unit test to look at.
    pub fn into_value(self) -> T {
        self.value
    }

    /// Adds a block of text for the model.
    pub fn text(self, text: impl Into<String>) -> Self {
        Self { output: self.output.text(text), ..self }
    }

    /// Adds a picture for the model.
    pub fn image(self, image: Image) -> Self {
        Self { output: self.output.image(image), ..self }
    }

    /// Says whether the tool itself left something out.
    pub fn truncated(self, truncated: bool) -> Self {
        Self { output: self.output.truncated(truncated), ..self }
    }

    /// The value, for a unit test of the tool.
    pub fn value(&self) -> &T {
        &self.value
    }
}

impl<T: Serialize + JsonSchema> IntoOutput for Structured<T> {
    fn into_output(self) -> Result<Output> {
        let json = serde_json::to_string(&self.value)?;
        if !json.starts_with('{') {
            return Err(Error::failed("a structured result must be a JSON object: put the value in a struct"));
        }
        Ok(Output { structured: Some(json), ..self.output })
    }

    fn schema() -> Option<Value> {
        Some(schema::output::<T>())
    }
}

impl IntoOutput for Output {
    fn into_output(self) -> Result<Output> {
        Ok(self)
    }
}

impl IntoOutput for Image {
    fn into_output(self) -> Result<Output> {
        Ok(Output::new().image(self))
    }
}

impl IntoOutput for String {
    fn into_output(self) -> Result<Output> {
        Ok(Output::new().text(self))
    }
}

impl IntoOutput for &str {
    fn into_output(self) -> Result<Output> {
        Ok(Output::new().text(self))
    }
}
