//! One page that needs no network: a player for the screen, and a still for each step for the printer.

use serde_json::json;

use super::film::{FRAMES_PER_SECOND, Film, Run, Setting};
use super::{Handout, escaped};
use crate::error::Result;
use crate::tui::{Palette, Theme};

/// `prefix` keeps the classes of the two films apart.
fn classes(film: &Film, prefix: char) -> String {
    let class = |(index, look): (usize, &super::film::CellStyle)| {
        let weight = if look.is_bold { 700 } else { 400 };
        let decoration = look.decoration();
        let paper = if look.paper == film.plain[1] {
            "none".to_owned()
        } else {
            format!("#{:06x}", look.paper)
        };
        format!(
            ".{prefix}{index}{{color:#{:06x};background:{paper};font-weight:{weight};text-decoration:{decoration}}}\n",
            look.ink
        )
    };
    film.looks.iter().enumerate().map(class).collect()
}

fn line(runs: &[Run], prefix: char) -> String {
    let run = |Run { text, cells, look, .. }: &Run| {
        if text.is_ascii() {
            format!("<i class={prefix}{look}>{}</i>", escaped(text))
        } else {
            format!("<b class={prefix}{look} style=width:{cells}ch>{}</b>", escaped(text))
        }
    };
    runs.iter().map(run).collect()
}

pub(super) fn write(handout: &Handout) -> Result<String> {
    let moving = Film::record(handout, &Setting::moving(handout))?;
    let theme = Theme { palette: Palette::Light, ..handout.theme };
    let printed =
        Film::record(handout, &Setting { theme, has_motion: false, ..Setting::moving(handout) })?;
    let stills = printed.stills().map(|(cue, frame)| {
        let lines: Vec<_> = frame
            .iter()
            .map(|index| format!("<div>{}</div>", line(&printed.lines[*index], 'p')))
            .collect();
        format!(
            "<section><h2>{}. {}</h2><div class=screen>{}</div></section>\n",
            cue.step,
            escaped(&cue.title),
            lines.concat()
        )
    });
    let clips = moving.clips.iter().map(
        |clip| json!({ "step": clip.cue.step, "title": clip.cue.title, "frames": clip.frames }),
    );
    let lines = moving.lines.iter().map(|runs| {
        json!(runs.iter().map(|run| json!([run.text, run.look, run.cells])).collect::<Vec<_>>())
    });
    let film = json!({ "rate": FRAMES_PER_SECOND, "lines": lines.collect::<Vec<_>>(), "clips": clips.collect::<Vec<_>>() });
    let style = format!(
        ":root{{--ink:#{:06x};--paper:#{:06x};--columns:{};--rows:{}}}\n{}{}",
        moving.plain[0],
        moving.plain[1],
        moving.size.0,
        moving.size.1,
        classes(&moving, 'm'),
        classes(&printed, 'p')
    );
    let title = escaped(&handout.talk.title);
    let stills = stills.collect::<String>();
    // Nothing in the data may close the element that holds it.
    let film = film.to_string().replace('<', "\\u003c");
    let part = |(index, piece): (usize, &'static str)| match (index % 2, piece) {
        (1, "title") => title.as_str(),
        (1, "style") => &style,
        (1, "stills") => &stills,
        (1, "film") => &film,
        _ => piece,
    };
    Ok(include_str!("page.html").split("@@").enumerate().map(part).collect())
}
