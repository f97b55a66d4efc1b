"""From a run to the jobs that score it, and to its files for a server."""

from dataclasses import dataclass
from pathlib import Path

from weakloc.plan.identity import REVISIONS, digest
from weakloc.plan.job import Job
from weakloc.plan.jobs import (
    CueScoreJob,
    GuessScoreJob,
    Images,
    LabelScoreJob,
    MapsJob,
    MaskScoreJob,
    MasksJob,
    ScoreJob,
    SubmissionJob,
    TrainJob,
)
from weakloc.plan.runs import RunPlanner
from weakloc.plan.schema import Recipe
from weakloc.plan.table_schema import SWEPT, Scoring, Submission


@dataclass(frozen=True)
class Scored:
    """One seed of a table's row."""

    run: TrainJob
    maps: MapsJob
    score: Job
    masks: MasksJob | None = None


class ScoringPlanner(RunPlanner):
    def scored(self, recipe: Recipe, seed: int, images: Images, scoring: Scoring) -> Scored:
        if scoring.protocol == "cues":
            return self._scored_cues(recipe, seed, images, scoring)
        run = self.run(recipe, seed)
        maps = self.maps(run, images, recipe.maps, scoring.of_masks, scoring.protocol == "cam_released")
        if scoring.of_masks:
            masks = self.masks(run, maps, scoring)
            return Scored(run, maps, self.mask_score(run, masks), masks)
        if scoring.protocol in SWEPT:
            return Scored(run, maps, self.score(run, maps, scoring))
        job = (LabelScoreJob if scoring.protocol == "labels" else GuessScoreJob)(
            output=self._scores(run, scoring, maps.output.name, scoring.settings()),
            inputs=[maps.output, images.stamp],
            maps=maps.output,
            scoring=scoring,
        )
        return Scored(run, maps, self._add(job))

    def score(self, run: TrainJob, maps: MapsJob, scoring: Scoring) -> ScoreJob:
        held_out = None
        if scoring.threshold is None:
            held_out = self.maps(run, self.images(run.recipe.dataset, "held_out"), maps.options).output
        return self._add(
            ScoreJob(
                output=self._scores(run, scoring, maps.output.name, held_out and held_out.name, scoring.settings()),
                inputs=[path for path in (maps.output, held_out, maps.images.stamp) if path],
                maps=maps.output,
                held_out_maps=held_out,
                scoring=scoring,
            )
        )

    def masks(self, run: TrainJob, segments: MapsJob, scoring: Scoring) -> MasksJob:
        identity = digest(segments.output.name, scoring.settings("split"), REVISIONS["masks"])
        return self._add(
            MasksJob(
                output=self._product("masks", run, segments.images.split, identity),
                inputs=[segments.output, segments.images.stamp],
                segments=segments.output,
                images=segments.images,
                scoring=scoring,
            )
        )

    def mask_score(self, run: TrainJob, masks: MasksJob) -> MaskScoreJob:
        return self._add(
            MaskScoreJob(
                output=self._scores(run, masks.scoring, masks.output.name),
                inputs=[masks.output, masks.images.stamp],
                masks=masks.output,
            )
        )

    def submission(self, scored: Scored, scoring: Scoring, wanted: Submission) -> SubmissionJob:
        run, like = scored.run, scored.maps
        images = self.images(wanted.images or wanted.dataset, "test").model_copy(update={"split": wanted.split})
        maps = self.maps(run, images, like.options, like.segments, like.ten_crop)
        source = (self.masks(run, maps, scoring) if scoring.of_masks else maps).output
        scores = scored.score.output if wanted.task == "detection" else None
        rule = scoring.settings("split") if wanted.task == "localization" else None
        identity = digest(source.name, wanted.settings("dataset", "images"), scores and scores.name, rule)
        server, suffix = ("ilsvrc", "txt") if wanted.task == "localization" else ("voc", "tgz")
        name = f"{run.name}.{server}{wanted.year}_{wanted.server_split}_{wanted.task}-{identity}.{suffix}"
        return self._add(
            SubmissionJob(
                output=self.results / "submissions" / name,
                inputs=[path for path in (source, scores, images.stamp) if path],
                source=source,
                submission=wanted,
                scoring=scoring,
                scores=scores,
            )
        )

    def _scored_cues(self, recipe: Recipe, seed: int, images: Images, scoring: Scoring) -> Scored:
        """The segmenter itself is not trained for this."""
        run, cues = self.cues(recipe, seed, images)
        maps = self.jobs[cues.foreground]
        assert isinstance(maps, MapsJob)
        job = CueScoreJob(
            output=self._scores(run, scoring, cues.output.name, scoring.settings()),
            inputs=[cues.output, maps.output, images.stamp],
            cues=cues.output,
            maps=maps.output,
            scoring=scoring,
        )
        return Scored(run, maps, self._add(job))

    def _scores(self, run: TrainJob, scoring: Scoring, *sources: object) -> Path:
        return self._product("scores", run, scoring.protocol, digest(*sources, REVISIONS["score"]))
