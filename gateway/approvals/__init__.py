"""Where people come in: what they are shown, what they decide, and how they are told.

card          what a person sees of a held call; the gateway writes it, never the model or server (`cards`, `impact`)
reviewer      a person who decides, with the channel that they use, such as the terminal (`reviewers`)
decision      approve, edit, reject or ask; every channel goes through `ApprovalService` (`service`)
edit          a person's changes to a held call, which they preview if its impact differs (`edits`)
void          a hold whose file has changed since its card was written, so that it cannot run (`void`)
opening       a person's change that lets a server through a wall of its sandbox (`openings`)
quorum        how many people have to approve a call, and from which groups
unresolved    a call that may or may not have taken effect, until a read-back or a person settles it (`unresolved`)
undo          a new call that reverses an earlier one; `undoing` says whether that is possible now
notification  news of holds and finished calls, on the desktop or by webhook (`notifier`, `news`, `desktop`)
phone         a channel that works away from this machine: Slack or ntfy (`phone/`)
"""
