"""The pages for groups, grants, reading chats and the console, in a real browser."""

from playwright.sync_api import expect

from tests.support.installation import add_person, rows_of


def test_an_admin_makes_a_group_grants_it_some_rows_and_sees_what_a_member_then_sees(shop, brain, browse):
    member, page = add_person(brain, "sam@example.com", name="Sam"), browse(shop)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/groups")
    page.get_by_label("Name").fill("Agents")
    page.get_by_role("button", name="Create group").click()
    page.get_by_role("link", name="Agents").click()
    page.get_by_label("Add a person or a group").select_option("person:sam@example.com")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_role("button", name="Remove Sam")).to_be_visible()

    page.get_by_role("link", name="New grant").click()
    page.get_by_label("Some tables, columns or rows").check()
    page.get_by_label("Give suppliers").uncheck()
    orders = page.locator("details", has=page.get_by_text("orders", exact=True))
    orders.locator("summary").click()
    orders.get_by_label("freight").check()
    orders.get_by_label("Row filter").fill("agent = user.agent_code")
    page.get_by_label("Last day").fill("2999-12-31")
    page.get_by_role("button", name="Grant", exact=True).click()
    expect(page.locator(".form-error")).to_contain_text("orders.agent")
    orders.get_by_label("Row filter").fill("agent_code = user.agent_code")
    page.get_by_role("button", name="Grant", exact=True).click()
    expect(page.get_by_text("Until")).to_contain_text("2999")

    page.goto(f"/access/{member.actor.id}")
    expect(page.locator("nav [aria-current]")).to_have_text("People")
    expect(page.get_by_text("No rows until agent_code is set")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("agent_code")
    page.get_by_label("Values").fill("S")
    page.get_by_role("button", name="Set attribute").click()
    for text in ("agent_code = 'S'", "Rows that belong to permitted ones", "Not given: suppliers", "Through Agents"):
        expect(page.get_by_text(text)).to_be_visible()
    assert rows_of(member.ask("revenue")) == [[2090]]
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("No source", exact=True)).to_be_visible()

    page.goto("/grants")
    page.get_by_label("Owner of shop").select_option(member.email)
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#toast")).to_have_text("Saved")
    assert member.do("get_contract", source="shop").approved


def test_the_console_runs_refuses_and_exports_under_the_persons_grant(shop, brain, browse):
    staff = add_person(brain, "s@example.com", "staff")
    shop.do("grant_source", email=staff.email, source="shop", row_filters={"customers": "country = 'France'"})
    page = browse(staff)
    page.goto("/console")
    page.get_by_role("button", name="Show the first rows of customers").click()
    expect(page.get_by_text("Rows: 2 of 2")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    text = download.value.path().read_text("utf-8-sig")
    assert ("Kestrel Market" in text, "Kestrel Deli" in text) == (True, False)
    page.get_by_label("SQL", exact=True).fill("DELETE FROM orders")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".form-error")).to_contain_text("single SELECT")
    expect(page.locator("table")).to_have_count(0)


def test_staff_read_a_members_chat_with_nothing_to_press_and_members_open_no_staff_page(shop, brain, browse):
    member, staff = add_person(brain, "m@example.com"), add_person(brain, "s@example.com", "staff")
    shop.do("grant_source", email=member.email, source="shop")
    member.ask("revenue by customer")
    page = browse(staff)
    page.goto("/member-chats")
    page.get_by_role("link", name="Withheld").click()
    expect(page.get_by_text("This turn is withheld")).to_be_visible()
    shop.do("grant_source", email=staff.email, source="shop")
    page.reload()
    expect(page.get_by_role("cell", name="Kestrel Deli")).to_be_visible()
    expect(page.locator(".chart")).to_contain_text("Kestrel Deli")
    expect(page.locator(".thread :is(form, a, [hx-get], [hx-post]):visible")).to_have_count(0)
    page = browse(member)
    paths = ("/groups", "/grants", "/grants/new", "/console", "/member-chats", f"/access/{member.actor.id}")
    assert {page.goto(path).status for path in paths} == {403}
