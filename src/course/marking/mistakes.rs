//! Wrong answers made from a solution, which `lint` uses to see whether marking would catch them.

use indexmap::IndexSet;

use super::Coding;
use super::answer::CodeAnswer;
use super::code::{Case, solution};
use super::rows::Difference;
use super::unseen::{Deal, Growth};
use crate::error::{Error, Result};
use crate::limits::Budget;
use crate::plan::logical::JoinType;
use crate::script::{Collected, Language};

/// One way to spoil a solution.
enum Mistake {
    JoinType(JoinType),
    Distinct,
    /// The rows of this table, as written, are typed into the answer.
    TypedOut(usize),
}

impl Coding {
    /// Fails if a mistake passes marking, although it gives other rows on some data.
    pub(in crate::course) fn check_mistakes_are_caught(&self) -> Result<()> {
        let Some(solution) = solution(&self.place, self.solved.experiment.language) else {
            return Err(self.question.lacks("a block such as ```python solution"));
        };
        let cases = self.unseen_cases()?;
        if cases
            .iter()
            .all(|case| Difference::between(&case.wanted, &cases[0].wanted, false).is_none())
        {
            return Err(Error::file(
                "typing out the rows would pass, as fresh data never changes them",
            )
            .help("list a column that they depend on under `vary`"));
        }
        // Where every row has a partner, an inner join and a left join are both right.
        let mut choices = self.solved.trace.plans.iter().flat_map(|plan| plan.choices());
        let growth = Growth::Wild { has_unmatched_rows: choices.any(|join| !join.kind.is_inner()) };
        let Some(wild) = self.case(Deal { seed: 0, is_renamed: true, growth })? else {
            return Ok(());
        };
        let typed_out = (0..wild.tables.len()).map(Mistake::TypedOut);
        for mistake in JoinType::ON_KEYS
            .map(Mistake::JoinType)
            .into_iter()
            .chain([Mistake::Distinct])
            .chain(typed_out)
        {
            let is_right_on = |case: &Case| {
                let rows = self.rows_with(&mistake, &solution, case, &cases[0]);
                rows.is_some_and(|rows| {
                    Difference::between(&rows, &case.wanted, self.question.ordered).is_none()
                })
            };
            if cases.iter().rev().all(is_right_on)
                && !is_right_on(&wild)
                && self.meets_needs(&mistake, &solution)
            {
                return Err(describe(&mistake, &wild));
            }
        }
        Ok(())
    }

    fn rows_with(
        &self,
        mistake: &Mistake,
        solution: &CodeAnswer,
        case: &Case,
        written: &Case,
    ) -> Option<Collected> {
        let run = |answer: &CodeAnswer, tables| {
            answer.run(&self.place, tables, &Budget::default()).ok()?.result
        };
        let mut tables = case.tables.clone();
        match mistake {
            Mistake::JoinType(kind) => {
                run(&CodeAnswer { join_type: Some(kind.clone()), ..solution.clone() }, tables)
            }
            Mistake::TypedOut(table) => {
                tables[*table] = written.tables[*table].clone();
                run(solution, tables)
            }
            Mistake::Distinct => {
                let rows: IndexSet<_> = case.wanted.rows.iter().cloned().collect();
                Some(Collected {
                    fields: case.wanted.fields.clone(),
                    rows: rows.into_iter().collect(),
                })
            }
        }
    }

    fn meets_needs(&self, mistake: &Mistake, solution: &CodeAnswer) -> bool {
        let answer = match mistake {
            Mistake::JoinType(kind) => {
                CodeAnswer { join_type: Some(kind.clone()), ..solution.clone() }
            }
            Mistake::Distinct => CodeAnswer { code: with_distinct(solution), ..solution.clone() },
            Mistake::TypedOut(_) => return true,
        };
        let budget = Budget::default();
        let scene = self.run_on_shown(&answer, &budget);
        matches!(scene.and_then(|scene| self.plan_fault(&scene, &answer, &budget)), Ok(None))
    }
}

fn with_distinct(CodeAnswer { code, language, .. }: &CodeAnswer) -> String {
    match language {
        Language::Python => format!("{code}\nresult = result.distinct()"),
        Language::Scala => {
            code.replace("val result ", "val unspoiled ") + "\nval result = unspoiled.distinct()"
        }
        Language::Sql => {
            let code = code.trim_end().trim_end_matches(';');
            let (earlier, last) = code.split_at(code.rfind(';').map_or(0, |end| end + 1));
            format!("{earlier}SELECT DISTINCT * FROM ({last}\n)")
        }
    }
}

fn describe(mistake: &Mistake, wild: &Case) -> Error {
    let (what, help) = match mistake {
        Mistake::JoinType(kind) => (
            format!("the join type changed to {}", kind.sql()),
            "give the tables a row with no partner, or list a key under `nulls`",
        ),
        Mistake::Distinct => (
            "an added `distinct`".to_owned(),
            "list a column under `repeats` if its values may repeat, or under `unique` if they cannot",
        ),
        Mistake::TypedOut(table) => (
            format!("the rows of {} typed out", wild.tables[*table].0),
            "list one of its columns under `vary`",
        ),
    };
    Error::file(format!("the solution with {what} would pass, and it means something else"))
        .help(help)
}
