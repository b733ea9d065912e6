//! Proves lessons sound. Each fault names its file and line.

use indexmap::IndexSet;

use crate::course::format::prose;
use crate::course::marking::{AnswerKey, Given};
use crate::course::{Course, Lesson, LessonStep, StepScene, Variant};
use crate::error::{Error, Result, Span};
use crate::limits::Budget;
use crate::parallel::in_parallel;
use crate::script::Language;

/// The sets of fresh data that each exercise is tried on. The languages take turns.
pub const SEEDS: u64 = 18;

/// Says what does not fit on the smallest screen, which only the screen can know.
pub type FitCheck<'a> = dyn Fn(&StepScene) -> Result<()> + Sync + 'a;

pub fn faults(course: &Course, fit: &FitCheck) -> Vec<Error> {
    let places: Vec<_> = course.files().flat_map(LessonStep::with_extra_practice).collect();
    let of_steps = in_parallel(&places, |place| of_step(place, fit)).into_iter().flatten();
    let of_talks = course.talks.iter().filter_map(|source| course.read_talk(source).err());
    // A fault in code shows again in each later step that runs it.
    let mut seen = IndexSet::new();
    let all = course
        .repeated_ids()
        .into_iter()
        .chain(course.files().flat_map(|lesson| of_markdown(lesson)))
        .chain(of_steps)
        .chain(of_talks);
    all.filter(|fault| seen.insert(fault.to_string())).collect()
}

fn of_markdown(lesson: &Lesson) -> Vec<Error> {
    let fault = |(what, start): (&str, usize)| {
        let error = Error::file(format!("a terminal cannot show {what}"))
            .help("use paragraphs, lists, tables, links, **bold** and `code`");
        lesson.source.fault(Span::new(start, start + 1), &error)
    };
    prose::unshowable(&lesson.source.text).into_iter().map(fault).collect()
}

fn of_step(place: &LessonStep, fit: &FitCheck) -> Vec<Error> {
    let mut languages = place.lesson.languages();
    languages.extend(languages.is_empty().then_some(Language::Python));
    let try_on = |variant: Variant| {
        let step = place.prepare(variant, &Budget::default())?;
        check_answers(&step)
            .and_then(|()| fit(&step))
            .map_err(|error| place.lesson.fault(place.index, &error))?;
        Ok(step)
    };
    let written: Vec<Result<_>> =
        languages.iter().map(|&language| try_on(Variant { language, seed: 0 })).collect();
    let mut faults: Vec<_> =
        written.iter().filter_map(|step| step.as_ref().err().cloned()).collect();
    let steps: Vec<_> = written.into_iter().flatten().collect();
    let checks =
        [check_teaching(place), check_languages(&steps)].into_iter().filter_map(Result::err);
    faults.extend(checks.map(|error| place.lesson.fault(place.index, &error)));
    // A challenge is always shown on its tables as they were written.
    if faults.is_empty()
        && !place.lesson.is_challenge()
        && place.step().question.as_ref().is_some_and(|question| question.is_exercise)
    {
        let mut variants = (1..=SEEDS)
            .zip(languages.iter().cycle())
            .map(|(seed, &language)| Variant { language, seed });
        faults.extend(variants.find_map(|variant| {
            let fault = try_on(variant).err()?;
            let language = variant.language.title();
            Some(Error::file(format!(
                "{}, on fresh data (seed {}, {language})",
                fault.with_help(),
                variant.seed
            )))
        }));
    }
    faults
}

fn check_answers(step: &StepScene) -> Result<()> {
    let (Some(question), language) = (&step.question, step.variant.language) else { return Ok(()) };
    if let (AnswerKey::Code(coding), 0) = (&question.key, step.variant.seed) {
        coding.check_mistakes_are_caught()?;
    }
    let mark =
        |typed: String, language| question.key.mark(&Given { typed, language }, &Budget::default());
    match mark(question.solution(), step.scene.experiment.language) {
        Ok(verdict) if verdict.right => {}
        Ok(verdict) => {
            return Err(Error::file(format!(
                "the {} solution fails: {}",
                language.title(),
                verdict.reply
            )));
        }
        Err(problem) => return Err(Error::file(format!("the solution cannot be read: {problem}"))),
    }
    if step.is_run_by_student()
        && mark(question.key.starter(language), language).is_ok_and(|verdict| verdict.right)
    {
        return Err(Error::file(format!("the {} starter passes already", language.title())));
    }
    let options = question.key.listed();
    if options.iter().collect::<IndexSet<_>>().len() < options.len() {
        return Err(Error::file("two options read the same"));
    }
    Ok(())
}

fn check_teaching(place: &LessonStep) -> Result<()> {
    let step = place.step();
    let is_code = step.question.as_ref().is_some_and(|question| question.kind.takes_code());
    if !is_code && !step.starter.is_empty() {
        return Err(Error::file("a starter needs an exercise of the kind `code`"));
    }
    if step.question.is_none() && !step.solution.is_empty() {
        return Err(Error::file("a solution needs a question"));
    }
    let options = step
        .question
        .iter()
        .filter(|question| question.answer.is_none())
        .flat_map(|question| &question.options);
    match options.into_iter().find(|option| !option.right && option.reply.is_empty()) {
        Some(option) => {
            Err(Error::file(format!("the wrong option `{}` has no reply", option.text))
                .at(place.lesson.source.find(step.span, &option.text)))
        }
        None => Ok(()),
    }
}

/// A student who switches language and sees another join must be told why.
fn check_languages(steps: &[StepScene]) -> Result<()> {
    let joins = |step: &StepScene| {
        let choices = step.scene.trace.plans.last().into_iter().flat_map(|plan| plan.choices());
        choices.map(|choice| choice.winner.operator()).collect::<Vec<_>>().join(" and ")
    };
    let Some((first, other)) =
        steps.iter().skip(1).map(|other| (&steps[0], other)).find(|(a, b)| joins(a) != joins(b))
    else {
        return Ok(());
    };
    let LessonStep { lesson, index } = &first.place;
    let so_far = &lesson.steps[lesson.run_of(*index, first.variant.language).start..=*index];
    if first.is_run_by_student()
        || so_far.iter().flat_map(|step| &step.prose).any(|paragraph| !paragraph.0.is_empty())
    {
        return Ok(());
    }
    let [usual, different] =
        [first, other].map(|step| format!("{} in {}", joins(step), step.variant.language.title()));
    Err(Error::file(format!("the join is {usual} but {different}, and the text does not say so"))
        .help(format!("add a paragraph that starts **In {},**", other.variant.language.title())))
}
