//! Runs the code of an answer, or of a solution, on some tables.

use std::collections::BTreeMap;

use super::unseen::Tables;
use crate::course::running::scene::Program;
use crate::course::{LessonStep, Question, QuestionKind, Scene};
use crate::error::Result;
use crate::limits::Budget;
use crate::plan::is_fixed_at_start;
use crate::plan::logical::JoinType;
use crate::script::{Language, literal};

/// Code, and how it is run.
#[derive(Clone, Default)]
pub(super) struct CodeAnswer {
    pub code: String,
    pub language: Language,
    /// Where the code starts in the text that its errors point into.
    pub offset: usize,
    /// Whether `cache()` does nothing, so that the plan shows all the work.
    pub ignores_caching: bool,
    /// These take the place of what the code says.
    pub random_seed: Option<i64>,
    pub join_type: Option<JoinType>,
}

/// A challenge starts from Spark's defaults. No answer can change its memory, or its `settings`.
fn fix_the_cluster(script: &mut Program, question: &Question) -> Result<()> {
    const MEMORY: [&str; 4] = [
        "spark.executor.memory",
        "spark.driver.memory",
        "spark.driver.maxResultSize",
        "spark.memory.fraction",
    ];
    let settings = &mut script.environment.settings;
    let mut what_if = settings.what_if.clone();
    for name in MEMORY {
        let default = settings.get(name)?.unwrap_or_default();
        what_if.pinned.insert(name.to_owned(), default.to_owned());
    }
    what_if
        .pinned
        .extend(question.settings.iter().map(|(name, value)| (name.clone(), value.0.clone())));
    *settings = settings.clone().with_what_if(what_if)?;
    Ok(())
}

impl CodeAnswer {
    /// A first line such as `%sql` gives the language, as it does in a notebook.
    pub fn typed(code: &str, language: Language) -> Self {
        let text = code.trim_start();
        let magic = text.split(char::is_whitespace).next().unwrap_or_default();
        let named =
            magic.strip_prefix('%').and_then(|name| Language::named(name.trim_start_matches('%')));
        match named {
            Some(language) => {
                let rest = text[magic.len()..].trim_start_matches(' ');
                Self {
                    code: rest.to_owned(),
                    language,
                    offset: code.len() - rest.len(),
                    ..Self::default()
                }
            }
            None => Self { code: code.to_owned(), language, ..Self::default() },
        }
    }

    fn opening(&self, tables: &Tables) -> String {
        const IMPORTS: &str = "from pyspark.sql import functions as F\nfrom pyspark.sql.functions import broadcast, coalesce, col, lit\n";
        let view =
            |(name, _): &(String, _)| format!("{name}.createOrReplaceTempView(\"{name}\")\n");
        let views: String = tables.iter().map(view).collect::<Vec<_>>().concat();
        match self.language {
            Language::Python => IMPORTS.to_owned() + &views,
            Language::Scala => views,
            Language::Sql => String::new(),
        }
    }

    /// With these settings a mark depends on no race, and a plan is the same in every language.
    fn start_exercise(
        &self,
        script: &mut Program,
        question: Option<&Question>,
        has_sizes: bool,
    ) -> Result<()> {
        let mut settings = BTreeMap::from([
            ("spark.sql.adaptive.enabled", "false"),
            ("spark.sql.shuffle.partitions", "4"),
        ]);
        settings.extend((!has_sizes).then_some(("spark.sql.autoBroadcastJoinThreshold", "-1")));
        let of_question = question.iter().flat_map(|question| &question.settings);
        settings.extend(of_question.map(|(name, value)| (&**name, &*value.0)));
        for (name, value) in settings {
            if is_fixed_at_start(name) {
                script.environment.settings.set(name, value)?;
            } else {
                script.text += &literal::setting(name, value, self.language);
            }
        }
        script.text += "\n";
        Ok(())
    }

    pub fn run(&self, place: &LessonStep, tables: Tables, budget: &Budget) -> Result<Scene> {
        let stage = place.step().stage(self.language);
        let opening = self.opening(&tables);
        let mut script = Program::new(tables, self.language, &budget.for_an_answer());
        script.text += &opening;
        match &place.step().question {
            Some(question) if question.kind == QuestionKind::Challenge => {
                fix_the_cluster(&mut script, question)?;
                for block in
                    place.step().code.iter().filter(|block| block.language == self.language)
                {
                    script.add(&block.code, block.offset);
                }
            }
            question => {
                let has_sizes = stage.sizes.as_ref().is_some_and(|sizes| !sizes.is_empty());
                self.start_exercise(&mut script, question.as_ref(), has_sizes)?;
            }
        }
        script.declare(&stage)?;
        let what_if = &mut script.environment.settings.what_if;
        what_if.ignores_caching = self.ignores_caching;
        what_if.random_seed = self.random_seed;
        what_if.join_type.clone_from(&self.join_type);
        script.add(&self.code, self.offset);
        script.run()
    }
}
