//! Reads the engine's types. A few bytes of a component can name a type that unfolds to millions of parts, so the
//! unfolding has a budget.

use toolmoat_wit_json::{Export, Function, MAX_DEPTH, Type};
use wasmtime::component::Type as Wasm;
use wasmtime::component::types::ComponentFunc;

/// Parts of one signature: its types, and each name by the [`NAME_PART`] bytes.
const MAX_PARTS: usize = 10_000;
/// Parts of all the signatures of one component.
const MAX_ALL_PARTS: usize = 200_000;
const NAME_PART: usize = 32;

/// Why a function cannot be a tool. Each message follows the function's name.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unfit {
    #[error("takes or returns a resource, which JSON cannot carry and no call outlives")]
    Resource,
    #[error("uses a type that is newer than WASI 0.2")]
    Newer,
    #[error("has a type nested more than {MAX_DEPTH} levels deep")]
    Deep,
    #[error("has types of more than {MAX_PARTS} parts, or takes its component past {MAX_ALL_PARTS}")]
    Large,
}

pub(super) struct Reader {
    left_in_all: usize,
    left: usize,
}

impl Reader {
    pub(super) fn new() -> Self {
        Self { left_in_all: MAX_ALL_PARTS, left: 0 }
    }

    pub(super) fn function(&mut self, export: Export, func: &ComponentFunc) -> Result<Function, Unfit> {
        self.left = MAX_PARTS;
        let params =
            func.params().map(|(name, ty)| Ok((self.name(name)?, self.ty(&ty, 1)?))).collect::<Result<_, _>>()?;
        let result = func.results().next().map(|ty| self.ty(&ty, 1)).transpose()?;
        Ok(Function { export, params, result })
    }

    pub(super) fn named(&mut self, ty: &Wasm) -> Result<Type, Unfit> {
        self.left = MAX_PARTS;
        self.ty(ty, 1)
    }

    fn spend(&mut self, parts: usize) -> Result<(), Unfit> {
        self.left = self.left.checked_sub(parts).ok_or(Unfit::Large)?;
        self.left_in_all = self.left_in_all.checked_sub(parts).ok_or(Unfit::Large)?;
        Ok(())
    }

    fn name(&mut self, name: &str) -> Result<String, Unfit> {
        self.spend(name.len().div_ceil(NAME_PART)).map(|()| name.to_owned())
    }

    fn ty(&mut self, ty: &Wasm, depth: usize) -> Result<Type, Unfit> {
        self.spend(1)?;
        if depth > MAX_DEPTH {
            return Err(Unfit::Deep);
        }
        let inner = |this: &mut Self, ty: Wasm| this.ty(&ty, depth + 1);
        let held = |this: &mut Self, ty: Option<Wasm>| ty.map(|ty| inner(this, ty)).transpose();
        Ok(match ty {
            Wasm::Bool => Type::Bool,
            Wasm::U8 => Type::U8,
            Wasm::U16 => Type::U16,
            Wasm::U32 => Type::U32,
            Wasm::U64 => Type::U64,
            Wasm::S8 => Type::S8,
            Wasm::S16 => Type::S16,
            Wasm::S32 => Type::S32,
            Wasm::S64 => Type::S64,
            Wasm::Float32 => Type::F32,
            Wasm::Float64 => Type::F64,
            Wasm::Char => Type::Char,
            Wasm::String => Type::String,
            Wasm::List(list) => Type::List(inner(self, list.ty())?.into()),
            Wasm::Record(record) => {
                Type::Record(all(record.fields(), |it| Ok((self.name(it.name)?, inner(self, it.ty)?)))?)
            }
            Wasm::Tuple(tuple) => Type::Tuple(all(tuple.types(), |ty| inner(self, ty))?),
            Wasm::Variant(variant) => {
                Type::Variant(all(variant.cases(), |it| Ok((self.name(it.name)?, held(self, it.ty)?)))?)
            }
            Wasm::Enum(names) => Type::Enum(all(names.names(), |name| self.name(name))?),
            Wasm::Flags(names) => Type::Flags(all(names.names(), |name| self.name(name))?),
            Wasm::Option(option) => Type::Option(inner(self, option.ty())?.into()),
            Wasm::Result(result) => {
                Type::Result(held(self, result.ok())?.map(Box::new), held(self, result.err())?.map(Box::new))
            }
            Wasm::Own(_) | Wasm::Borrow(_) => return Err(Unfit::Resource),
            Wasm::Map(_) | Wasm::FixedLengthList(_) | Wasm::Future(_) | Wasm::Stream(_) | Wasm::ErrorContext => {
                return Err(Unfit::Newer);
            }
        })
    }
}

fn all<T, U>(items: impl Iterator<Item = T>, read: impl FnMut(T) -> Result<U, Unfit>) -> Result<Vec<U>, Unfit> {
    items.map(read).collect()
}
