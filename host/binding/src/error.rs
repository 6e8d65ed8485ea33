//! [`Error`]: a failure that a package raises as its `LoadError`.

/// Something that did not load.
pub struct Error {
    /// The name of a [`toolmoat::ErrorKind`] in lower case, or `usage` for a mistake in the calling code.
    pub kind: String,
    /// The cause and the next step.
    pub message: String,
}

impl Error {
    /// A mistake in the calling code.
    pub fn usage(message: impl ToString) -> Self {
        Self { kind: "usage".to_owned(), message: message.to_string() }
    }

    /// A failure of the operating system or of the host itself.
    pub fn system(message: impl ToString) -> Self {
        Self { kind: "system".to_owned(), message: message.to_string() }
    }
}

impl From<toolmoat::Error> for Error {
    fn from(error: toolmoat::Error) -> Self {
        Self { kind: format!("{:?}", error.kind()).to_lowercase(), message: error.to_string() }
    }
}

impl From<toolmoat_testkit::Error> for Error {
    fn from(error: toolmoat_testkit::Error) -> Self {
        match error {
            toolmoat_testkit::Error::Load(error) => error.into(),
            toolmoat_testkit::Error::World(_) => Self::system(error),
            _ => Self::usage(error),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::usage(error)
    }
}
