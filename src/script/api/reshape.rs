//! The DataFrame methods that add, rename or drop columns.

use super::column::only_column;
use super::{Spark, Written, not_expected, written_frame};
use crate::error::{Error, Result};
use crate::plan::analysis::{Analyzer, Term};
use crate::plan::explain::{Parsed, Spelling};
use crate::plan::logical::Plan;
use crate::script::eval::{Args, Interpreter, Object};

/// The one pair that a method is given, or all the pairs of a dict.
fn pairs(args: &Args, parameters: [&str; 2]) -> Result<Vec<(Object, Object)>> {
    match &args.positional[..] {
        [Object::Dict(dict)] => Ok(dict.borrow().clone().into_iter().collect()),
        _ => args.bind(parameters).map(|[key, value]| vec![(key, value)]),
    }
}

/// A select list that starts as all of a plan's columns, and is then changed.
struct SelectList<'a> {
    analyzer: Analyzer<'a>,
    plan: &'a Plan,
    terms: Vec<Term>,
    written: Written,
}

impl SelectList<'_> {
    fn is_called(analyzer: Analyzer, term: &Term, name: &str) -> bool {
        analyzer.settings.same_name(&term.column_name(), name)
    }

    fn called(&mut self, name: &str) -> impl Iterator<Item = &mut Term> {
        let analyzer = self.analyzer;
        self.terms.iter_mut().filter(move |term| Self::is_called(analyzer, term, name))
    }

    fn set(&mut self, name: &str, value: &Term) {
        let operator =
            Parsed::from(self.plan).under(format!("'Project [unresolvedstarwithcolumns({name}, "));
        self.written = Written::Method(operator.term(value, Spelling::Columns).text(", None)]"));
        if self.called(name).next().is_none() {
            self.terms.push(value.alias(name));
        }
        for term in self.called(name) {
            *term = value.alias(name);
        }
    }

    fn rename(&mut self, old: &str, new: &str) {
        let operator = format!("'Project [unresolvedstarwithcolumnsrenames({old}, {new})]");
        self.written = Written::Method(Parsed::from(self.plan).under(operator));
        for term in self.called(old) {
            *term = term.alias(new);
        }
    }

    fn rename_all(&mut self, names: &[Object]) -> Result<()> {
        if names.len() != self.terms.len() {
            let message =
                format!("There are {} names for {} columns", names.len(), self.terms.len());
            return Err(Error::analysis("ASSIGNMENT_ARITY_MISMATCH", message));
        }
        for (term, name) in self.terms.iter_mut().zip(names) {
            *term = term.alias(name.text()?);
        }
        Ok(())
    }

    fn remove(&mut self, dropped: &Object) -> Result<()> {
        let analyzer = self.analyzer;
        match dropped {
            Object::Str(name) => self.terms.retain(|term| !Self::is_called(analyzer, term, name)),
            Object::Spark(Spark::Column(term)) => {
                let column = analyzer.column_of(self.plan, term)?.map(|column| column.expr());
                self.terms.retain(|term| term.as_expr() != column.as_ref());
            }
            _ => {
                return Err(not_expected(dropped, "a column or its name")
                    .help("to drop a list of names, write drop(*names)"));
            }
        }
        Ok(())
    }
}

impl Interpreter<'_, '_> {
    pub(super) fn reshape(
        &mut self,
        plan: &Plan,
        name: &str,
        args: &Args,
    ) -> Result<Option<Object>> {
        let analyzer = self.session.analyzer();
        let terms = plan.output.iter().map(Term::from).collect();
        let mut list = SelectList { analyzer, plan, terms, written: Written::Resolved };
        match name {
            "withColumn" | "withColumns" => {
                for (name, value) in pairs(args, ["colName", "col"])? {
                    list.set(name.text()?, &only_column(&value)?);
                }
            }
            "withColumnRenamed" | "withColumnsRenamed" => {
                for (old, new) in pairs(args, ["existing", "new"])? {
                    list.rename(old.text()?, new.text()?);
                }
            }
            "toDF" if args.positional.is_empty() => {}
            "toDF" => list.rename_all(&args.positional)?,
            "drop" => {
                for dropped in &args.positional {
                    list.remove(dropped)?;
                }
            }
            _ => return Ok(None),
        }
        written_frame(&analyzer.select(plan, &list.terms)?, list.written, args.span).map(Some)
    }
}
