//! Shorthands that rules define for themselves.

use rustc_hash::FxHashMap;
use symbolic_expressions::Sexp;

/// The parameters and body of each name.
#[derive(Default)]
pub(super) struct Definitions(FxHashMap<String, (Vec<Sexp>, Sexp)>);

impl Definitions {
    /// The body can use only earlier definitions, so expanding always ends.
    pub fn add(&mut self, name: &str, parameters: &[Sexp], body: &Sexp) {
        self.0.insert(name.to_owned(), (parameters.to_vec(), self.expand(body)));
    }

    pub fn expand(&self, text: &Sexp) -> Sexp {
        let Sexp::List(items) = text else { return text.clone() };
        let items: Vec<Sexp> = items.iter().map(|item| self.expand(item)).collect();
        if let [Sexp::String(name), arguments @ ..] = items.as_slice()
            && let Some((parameters, body)) = self.0.get(name)
            && parameters.len() == arguments.len()
        {
            return substitute(body, parameters, arguments);
        }
        Sexp::List(items)
    }
}

fn substitute(body: &Sexp, parameters: &[Sexp], arguments: &[Sexp]) -> Sexp {
    match (body, parameters.iter().position(|parameter| parameter == body)) {
        (_, Some(position)) => arguments[position].clone(),
        (Sexp::List(items), _) => {
            Sexp::List(items.iter().map(|item| substitute(item, parameters, arguments)).collect())
        }
        _ => body.clone(),
    }
}
