"""The web console: the inbox, the activity log, servers and grants.

application  the routes, and what every request must pass: the login and the action key
sign_in      signing in to the console, and to remote servers
site         what the handlers share
viewer       which calls a person's roles let them see and decide
pages        the inbox and a call's page; the templates escape everything, and no script is inline
inbox        what one person's inbox lists
call_view    one call, arranged for its card; `fields` has its arguments as text boxes
activity     the Activity page
events       the stream that keeps an open page current
forms        what every action has in common
actions      the actions on calls; decisions go through `ApprovalService`, as the command line's do
controls     the actions on servers, grants and pauses; `control_pages` has their pages, and the overview
charts       the overview's bar charts
"""
