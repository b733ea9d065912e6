//! A DataFrame's transformations: each gives a new DataFrame and runs nothing.

use std::rc::Rc;

use super::column::{column, name_terms, only_column};
use super::grouping::Grouped;
use super::{DataFrame, Handle, Spark, Written, io, plan_of, types, written_frame};
use crate::data::Direction;
use crate::error::{Error, Result, Span, closest};
use crate::plan::analysis::{JoinOn, SetOperation, Term, TermKind, columns_help};
use crate::plan::explain::{Parsed, Spelling};
use crate::plan::expr::Attribute;
use crate::plan::logical::{JoinType, Op, Plan, Sample};
use crate::script::eval::{Args, Interpreter, Object};
use crate::script::sql;

/// All of PySpark's, so that one that joinlab lacks is refused, and not reported as a misspelling.
const METHODS: &str = "agg alias approxQuantile asTable cache checkpoint coalesce colRegex collect corr count cov createGlobalTempView \
    createOrReplaceGlobalTempView createOrReplaceTempView createTempView crossJoin crosstab cube describe distinct drop dropDuplicates \
    display dropDuplicatesWithinWatermark drop_duplicates dropna exceptAll exists explain fillna filter first foreach foreachPartition freqItems groupBy groupby \
    groupingSets head hint inputFiles intersect intersectAll isEmpty isLocal isStreaming join lateralJoin limit localCheckpoint mapInArrow mapInPandas melt \
    observe offset orderBy pandas_api persist plot printSchema randomSplit registerTempTable repartition repartitionByRange replace rollup sameSemantics \
    sample sampleBy scalar select selectExpr semanticHash show sort sortWithinPartitions stat storageLevel subtract summary tail take to toArrow toDF toJSON \
    toLocalIterator toPandas transform transpose union unionAll unionByName unpersist unpivot where withColumn withColumnRenamed withColumns \
    withColumnsRenamed withMetadata withWatermark writeStream writeTo _jdf";

pub(super) fn is_method(name: &str) -> bool {
    METHODS.split_whitespace().any(|method| method == name)
}

pub(super) fn nearest_method(name: &str) -> Option<&'static str> {
    closest(name, METHODS.split_whitespace()).filter(|near| near.len() > 5)
}

impl Interpreter<'_, '_> {
    pub(super) fn frame_property(
        &mut self,
        frame: &Rc<DataFrame>,
        name: &str,
        span: Span,
    ) -> Result<Option<Object>> {
        let columns = &frame.plan.output;
        let type_name = |column: &Attribute| {
            if self.is_scala() {
                types::describe(&types::object_of(&column.ty), self.language)
            } else {
                column.ty.to_string()
            }
        };
        Ok(Some(match name {
            "columns" => {
                types::collection(columns.iter().map(|column| (*column.name).into()), self.language)
            }
            "dtypes" | "schema" if let Err(unnamed) = types::check_can_be_named(&frame.plan) => {
                return Err(unnamed);
            }
            "dtypes" => types::collection(
                columns
                    .iter()
                    .map(|column| Object::tuple([(*column.name).into(), type_name(column).into()])),
                self.language,
            ),
            "schema" => types::schema(columns.iter().map(Attribute::field).collect()),
            "na" => Spark::Nulls(frame.clone()).into(),
            "rdd" => Spark::Rdd(frame.clone()).into(),
            "write" => io::writer(&frame.plan),
            "sparkSession" => Spark::Handle(Handle::Session).into(),
            "storageLevel" if !self.is_scala() => self.session.storage_level(&frame.plan).into(),
            "stat" => Spark::Frame(frame.clone()).into(),
            "isStreaming" => Object::Bool(false),
            "is_cached" => Object::Bool(self.session.is_cached(&frame.plan)),
            _ if self.is_scala()
                || is_method(name)
                || !columns.iter().any(|column| &*column.name == name) =>
            {
                return Ok(None);
            }
            _ => column(self.bound_column(&frame.plan, &format!("`{name}`"))?, span)?,
        }))
    }

    pub(super) fn frame_method(
        &mut self,
        frame: &Rc<DataFrame>,
        name: &str,
        mut args: Args,
    ) -> Result<Option<Object>> {
        let plan = &frame.plan;
        let this = || Spark::Frame(frame.clone());
        let result = match name {
            "join" => self.join(plan, &args)?,
            "groupBy" | "groupby" | "rollup" | "cube" => {
                Spark::Grouped(Rc::new(Grouped::new(plan, name, &args)?)).into()
            }
            "agg" => {
                let whole = Grouped::new(plan, "groupBy", &Args::default())?;
                return self.grouped_method(&whole, name, &args);
            }
            "fillna" | "dropna" | "replace" => {
                return self.nulls_method(plan, name.trim_end_matches("na"), &args);
            }
            "col" | "apply" => self.spark_index(&this(), &args.one()?, args.span)?,
            "transform" if !args.positional.is_empty() => {
                let function = std::mem::replace(&mut args.positional[0], this().into());
                self.call(&function, args)?
            }
            _ if let Some((new, written)) = self.transformed(plan, name, &mut args)? => {
                written_frame(&new, written, args.span)?
            }
            _ if let Some(reshaped) = self.reshape(plan, name, &args)? => reshaped,
            _ => return self.frame_action(frame, name, &args),
        };
        Ok(Some(result))
    }

    /// The plan that a method makes, and how `explain(True)` shows it before analysis.
    fn transformed(
        &mut self,
        plan: &Plan,
        name: &str,
        args: &mut Args,
    ) -> Result<Option<(Plan, Written)>> {
        let analyzer = self.session.analyzer();
        let above = |operator: &str| Parsed::from(plan).under(operator);
        Ok(Some(match name {
            "select" => {
                let terms = name_terms(args)?;
                let parsed = above("'Project ").named(&terms, Spelling::Columns);
                (analyzer.select(plan, &terms)?, Written::with_terms(&terms, parsed))
            }
            "selectExpr" => {
                let mut terms = Vec::new();
                for (text, span) in args.flattened()? {
                    terms.push(sql::expression(self.session, text.text()?, span)?);
                }
                let parsed = above("'Project ").named(&terms, Spelling::Sql);
                (analyzer.select(plan, &terms)?, Written::Method(parsed))
            }
            "filter" | "where" => {
                let (condition, spelling) = self.filter_condition(args)?;
                let parsed = above("'Filter ").term(&condition, spelling);
                (analyzer.filter(plan, &condition)?, Written::Method(parsed))
            }
            "distinct" => {
                let parsed =
                    above("'UnresolvedDeduplicate DeduplicateAllColumnsAsKey, false, true");
                (plan.distinct(), Written::Method(parsed))
            }
            "orderBy" | "sort" | "sortWithinPartitions" => {
                let terms = sort_terms(args)?;
                let is_global = name != "sortWithinPartitions";
                let parsed =
                    above("'Sort ").order(&terms, Spelling::Columns).text(format!(", {is_global}"));
                (analyzer.sort(plan, &terms, is_global)?, Written::with_terms(&terms, parsed))
            }
            "coalesce" | "repartition" | "repartitionByRange" | "hint" => {
                self.hinted(plan, name, args)?
            }
            _ => return Ok(self.resolved(plan, name, args)?.map(|new| (new, Written::Resolved))),
        }))
    }

    /// The methods whose plans `explain(True)` shows only as they are resolved.
    fn resolved(&mut self, plan: &Plan, name: &str, args: &mut Args) -> Result<Option<Plan>> {
        let analyzer = self.session.analyzer();
        let combine = |operation| analyzer.combine(operation, plan, other_plan(args)?);
        Ok(Some(match name {
            "crossJoin" => {
                analyzer.join(plan, other_plan(args)?, JoinType::Cross, &JoinOn::Nothing)?
            }
            "union" | "unionAll" => combine(SetOperation::UnionAll)?,
            "intersect" => combine(SetOperation::Intersect)?,
            "intersectAll" => combine(SetOperation::IntersectAll)?,
            "exceptAll" => combine(SetOperation::ExceptAll)?,
            "subtract" | "except" => combine(SetOperation::Except)?,
            "unionByName" => {
                let other = other_plan(args)?;
                let [_, allows_missing] = args.bind(["other", "allowMissingColumns?"])?;
                analyzer.union_by_name(plan, other, allows_missing.is_true()?)?
            }
            "alias" | "as" => plan.aliased(args.one()?.text()?),
            "dropDuplicates" | "drop_duplicates" => self.drop_duplicates(plan, args)?,
            "limit" => plan.limit(row_count(args)?),
            "offset" => plan.under(Op::Offset(row_count(args)?)),
            "sample" => plan.under(Op::Sample(self.sample(args)?)),
            "unpivot" | "melt" => {
                let [ids, values, names, value] =
                    args.bind(["ids", "values", "variableColumnName", "valueColumnName"])?;
                let terms = |given: Object| {
                    name_terms(&Args::of(Some(given).filter(|given| !given.is_none()), args.span))
                };
                analyzer.unpivot(
                    plan,
                    &terms(ids)?,
                    &terms(values)?,
                    [names.text()?, value.text()?],
                )?
            }
            "crosstab" => self.crosstab(plan, args)?,
            "describe" | "summary" => self.describe_columns(plan, name, args)?,
            _ => return Ok(None),
        }))
    }

    fn filter_condition(&self, args: &Args) -> Result<(Term, Spelling)> {
        match args.one()? {
            Object::Str(text) => {
                Ok((sql::expression(self.session, &text, args.span_of(0))?, Spelling::Sql))
            }
            Object::Function(_) => Err(Error::unsupported("filtering by a function")
                .help("write the condition with columns")),
            condition => Ok((only_column(&condition)?, Spelling::Columns)),
        }
    }

    /// `hint`, and the methods that do what a hint of their name does.
    fn hinted(&mut self, plan: &Plan, method: &str, args: &mut Args) -> Result<(Plan, Written)> {
        let hint = match method {
            "hint" => args.take_first().text()?.to_owned(),
            "repartitionByRange" => "repartition_by_range".to_owned(),
            _ => method.to_owned(),
        };
        let starts_with_count =
            args.positional.first().is_some_and(|first| first.as_int().is_some());
        let count =
            args.take("numPartitions").or_else(|| starts_with_count.then(|| args.take_first()));
        let count = count.map(|count| count.int()).transpose()?;
        let terms = name_terms(args)?;
        let mut warnings = Vec::new();
        let hinted = self.session.analyzer().hint(plan, &hint, count, &terms, &mut warnings)?;
        for warning in &warnings {
            self.session.warn(warning);
        }
        if method != "repartition" {
            return Ok((hinted, Written::Resolved));
        }
        let parsed = Parsed::from(plan)
            .under("'RepartitionByExpression ")
            .keys(&terms, Spelling::Columns)
            .text(count.map_or_default(|count| format!(", {count}")));
        Ok((hinted, Written::with_terms(&terms, parsed)))
    }

    fn sample(&mut self, args: &Args) -> Result<Sample> {
        // The first argument may be left out, so these are told apart by their types.
        let given = args.bind(["withReplacement?", "fraction?", "seed?"]).or_else(|_| {
            let [fraction, seed] = args.bind(["fraction", "seed?"])?;
            Ok::<_, Error>([Object::None, fraction, seed])
        })?;
        let [fraction, seed] = match given {
            [Object::Bool(true), ..] => {
                return Err(Error::unsupported("a sample with replacement"));
            }
            [fraction @ Object::Float(_), Object::None, seed]
            | [fraction @ Object::Float(_), seed, _]
            | [_, fraction, seed] => [fraction, seed],
        };
        if !(0.0..=1.0).contains(&fraction.float()?) {
            return Err(Error::language(
                "IllegalArgumentException",
                "the fraction of a sample is from 0 to 1",
            ));
        }
        Ok(Sample {
            fraction: fraction.float()?,
            seed: seed.as_int().unwrap_or_else(|| self.session.world.now()),
        })
    }

    fn drop_duplicates(&self, plan: &Plan, args: &mut Args) -> Result<Plan> {
        let subset = args.take("subset");
        args.positional.extend(subset);
        let mut keys = Vec::new();
        for (name, span) in args.flattened()?.iter().filter(|(name, _)| !name.is_none()) {
            let name = name.text()?;
            let found: Vec<_> = plan
                .output
                .iter()
                .filter(|column| self.session.settings.same_name(&column.name, name))
                .map(Attribute::expr)
                .collect();
            if found.is_empty() {
                let error = Error::analysis(
                    "UNRESOLVED_COLUMN_AMONG_FIELD_NAMES",
                    format!("Cannot resolve the column name `{name}`"),
                );
                return Err(error.help(columns_help(name, &plan.output)).at(*span));
            }
            keys.extend(found);
        }
        Ok(if keys.is_empty() { plan.distinct() } else { plan.under(Op::Deduplicate(keys)) })
    }
}

/// The DataFrame that is a method's first argument.
fn other_plan(args: &Args) -> Result<&Plan> {
    let named = args.named.first().map(|(_, value)| value);
    plan_of(args.positional.first().or(named).unwrap_or(&Object::None))
}

fn row_count(args: &Args) -> Result<usize> {
    let negative = |_| {
        Error::analysis(
            "INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE",
            "a number of rows cannot be negative",
        )
    };
    args.one()?.int()?.try_into().map_err(negative)
}

/// The columns of a sort, with PySpark's `ascending=` applied.
fn sort_terms(args: &mut Args) -> Result<Vec<Term>> {
    let ascending = args.take("ascending").unwrap_or(Object::Bool(true));
    let flags = if ascending.kind().is_some() {
        ascending.iterate()?
    } else {
        Box::new(std::iter::repeat(ascending))
    };
    let directed = |(term, flag): (Term, Object)| {
        Ok(if flag.is_true()? { term } else { term.wrap(TermKind::Sort(Direction::DESCENDING)) })
    };
    name_terms(args)?.into_iter().zip(flags).map(directed).collect()
}
