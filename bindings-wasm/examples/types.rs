//! Prints the TypeScript declarations of every Rust type that crosses into JavaScript.

use std::any::TypeId;
use std::collections::{BTreeMap, HashSet};

use ts_rs::{Config, TS, TypeVisitor};

/// Lists the outermost types. What they hold is found from them.
fn visit_roots(types: &mut Declarations) {
    types.visit::<samepatient::BlockingKey>();
    types.visit::<samepatient::DateOrder>();
    types.visit::<samepatient::schema::options::DateEpoch>();
    types.visit::<samepatient::schema::options::NameOrder>();
    types.visit::<samepatient::Match>();
    types.visit::<samepatient::Model>();
    types.visit::<samepatient::Pin>();
    types.visit::<samepatient::Summary>();
    types.visit::<samepatient::TrainingReport>();
    types.visit::<samepatient::estimate::Estimate>();
    types.visit::<samepatient::estimate::Figure>();
    types.visit::<samepatient::estimate::UProbability>();
    types.visit::<samepatient::evaluate::Evaluation>();
    types.visit::<samepatient::evaluate::Goals>();
    types.visit::<samepatient::evaluate::QualityEstimate>();
    types.visit::<samepatient::dedupe::IdChange>();
    types.visit::<samepatient::dedupe::ThresholdOptions>();
    types.visit::<samepatient::input::form::Form>();

    types.visit::<samepatient::roster::Check>();
    types.visit::<samepatient::input::form::FormField>();
    types.visit::<samepatient::registry::AuditEvent>();
    types.visit::<samepatient::registry::AuditQuery>();
    types.visit::<samepatient::registry::Change>();
    types.visit::<samepatient::registry::Check>();
    types.visit::<samepatient::registry::Decision>();
    types.visit::<samepatient::registry::Figures>();
    types.visit::<samepatient::registry::LoadOptions>();
    types.visit::<samepatient::registry::LoadReport>();
    types.visit::<samepatient::registry::QueuePage>();
    types.visit::<samepatient::registry::QueueQuery>();
    types.visit::<samepatient::registry::Receipt>();
    types.visit::<samepatient::registry::ReviewDetail>();
    types.visit::<samepatient::registry::Settings>();
    types.visit::<samepatient::registry::SettingsChange>();
    types.visit::<samepatient::survivorship::Policy>();
    types.visit::<samepatient::ErrorKind>();
}

struct Declarations {
    config: Config,
    seen: HashSet<TypeId>,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if !self.seen.insert(TypeId::of::<T>()) {
            return;
        }
        if T::output_path().is_some() {
            let name = T::ident(&self.config);
            let text = format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
            let earlier = self.by_name.insert(name.clone(), text.clone());
            assert!(earlier.is_none_or(|earlier| earlier == text), "two types are named {name}: use #[ts(rename)]");
        }
        T::visit_generics(self);
        T::visit_dependencies(self);
    }
}

fn main() {
    let config = Config::new().with_large_int("number");
    let mut types = Declarations { config, seen: HashSet::new(), by_name: BTreeMap::new() };
    visit_roots(&mut types);
    println!("// Generated from the Rust types by examples/types.rs.\n");
    for declaration in types.by_name.values() {
        println!("{declaration}");
    }
}
