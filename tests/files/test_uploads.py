"""The options for files over HTTP, and what a running server makes of an undo."""

from polytaste.services import importing
from tests.api.site import refusal, running, stock


def test_an_upload_takes_the_options_and_can_be_undone(settings):
    with running(stock(settings)) as site:
        first = site.top("1")[0]
        file = ("events", "u.data", f"1\t{first}\t5\n1\t\t4\nNULL\t2\t3\n2\t3\t0\n".encode())
        options = {
            "no_header": True,
            "column": ["user=1", "item=2", "value=3"],
            "unrated": [0],
            "missing": ["NULL"],
        }
        assert "--skip-bad-rows" in refusal(site.client.upload, *file, **options).detail
        summary = site.client.upload(*file, skip_bad_rows=True, **options)
        assert summary["event_types"] == {"rating": 1, "view": 1}
        assert [(row["place"], row["row"]) for row in summary["first_bad_rows"]] == [("line 2", "1\t\t4")]
        assert first not in site.top("1", n=500)
        assert importing.undo(site.service.database, summary["import_id"]).retrains == []
        site.service.serving.follow()
        site.service.serving.refresh()
        assert site.top("1")[0] == first
        asked = {"kind": "events", "filename": "a.csv", "events_query": "SELECT 1", "skipped_to": "a"}
        assert (
            site.http.post("/v1/admin/import", params=asked, content=b"user,item\nu,1\n").status_code == 422
        )
        people = ("users", "people.csv", b"id,email,country\n1,a@example.com,FR\n")
        assert "'email', 'country'" in refusal(site.client.upload, *people).detail
        summary = site.client.upload(*people, column=["attributes=country"])
        assert (summary["changed_users"], summary["user_attributes"]) == (1, {"country": "text"})
