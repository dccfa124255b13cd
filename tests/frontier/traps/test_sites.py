"""Whole sites, crawled in memory: traps must end, and no content may be lost."""

import pytest

from tests.frontier.traps.simulation import Simulation
from tests.support import dynamic_sites as sites

pytestmark = pytest.mark.slow


def case(site, most):
    return pytest.param(site, most, id=site.__name__)


@pytest.mark.parametrize(
    ("site", "most"),
    [
        case(sites.calendar, 500),
        case(sites.calendar_by_query, 500),
        case(sites.calendar_beside_static_pages, 700),
        case(sites.facets, 500),
        case(sites.facets_with_short_listings, 500),
        case(sites.facets_in_the_path, 500),
        case(sites.forum, 100),
        case(sites.forum_with_sessions_in_the_path, 100),
        case(sites.one_page_everywhere, 100),
        case(sites.random_selections, 500),
        case(sites.tools_on_every_page, 550),
        case(sites.short_entries, 402),
        case(sites.pictures, 602),
        case(sites.pictures_by_query, 602),
        case(sites.pictures_by_hash, 602),
        case(sites.diary_with_gaps, 1500),
        case(sites.index_of_mostly_empty_days, 702),
        case(sites.tables_of_figures, 202),
        case(sites.text_in_scripts, 202),
        case(sites.long_pagination, 650),
        case(sites.long_pagination_without_titles, 650),
        case(sites.listing_that_repeats_another, 227),
        case(sites.posts_that_listings_show_whole, 307),
        case(sites.records_that_differ_in_a_number, 307),
        case(sites.ids_like_tokens, 242),
        case(sites.numbered_pages_without_text, 1001),
    ],
)
def test_the_crawl_ends_with_all_the_content(tmp_path, site, most):
    simulation = Simulation(site(), tmp_path)
    assert len(simulation.crawl(most)) < most
    assert simulation.missed() == []
