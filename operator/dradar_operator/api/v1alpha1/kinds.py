"""The lists of all campaign kinds and all custom resource kinds."""

from dradar_operator.api.meta import Resource
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.evaluation import DRadarEval
from dradar_operator.api.v1alpha1.evolution import DRadarEvolution
from dradar_operator.api.v1alpha1.harness import DRadarHarness
from dradar_operator.api.v1alpha1.run import DRadarRun
from dradar_operator.api.v1alpha1.task import DRadarTask

CAMPAIGN_KINDS: tuple[type[Campaign], ...] = (DRadarRun, DRadarEval, DRadarEvolution)
RESOURCE_KINDS: tuple[type[Resource], ...] = (*CAMPAIGN_KINDS, DRadarTask, DRadarHarness)
