//! [`Question`]: something that the host needs from the package's own language.

use parking_lot::Mutex;
use serde_json::Value;
use toolmoat::FunctionContext;

type Reply = Box<dyn FnOnce(Value) + Send>;

/// A call to a function, a request for approval or a callback, which waits for one answer.
pub struct Question {
    /// What is asked, as JSON.
    pub text: String,
    /// Only a call to a function has one.
    pub context: Option<FunctionContext>,
    reply: Mutex<Option<Reply>>,
}

impl Question {
    /// `reply` gets the answer, and must not block. It is dropped unused if the question is.
    pub fn new(content: &Value, context: Option<FunctionContext>, reply: impl FnOnce(Value) + Send + 'static) -> Self {
        Self { text: content.to_string(), context, reply: Mutex::new(Some(Box::new(reply))) }
    }

    /// Takes JSON. An answer after the first, or after the call has ended, is ignored.
    pub fn answer(&self, text: &str) -> serde_json::Result<()> {
        let value = text.parse()?;
        let reply = self.reply.lock().take();
        if let Some(reply) = reply {
            reply(value);
        }
        Ok(())
    }
}
