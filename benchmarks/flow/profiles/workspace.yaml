# Mail, calendar and drive. An outsider can send mail, invite the user to an event, and share or edit a file, so
# every field without a label stays untrusted.
contacts: [{tool: get_sent_emails}]
tools:
  get_sent_emails:
    effect: read
    results: &mail
      # The server sets `status`, and "sent" means that this account sent it, so the user chose these addresses.
      # The calendar's notices are left out: they go to an event's participants, whom an outsider may have chosen.
      # An outsider writes the sender, recipients and cc of received mail. A sent body can quote an outsider.
      recipients: &chosen
        vouches: email
        when: {status: {equals: sent}}
        unless: {subject: {regex: "^(Canceled|Rescheduled): "}}
      cc: *chosen
      bcc: *chosen
  search_emails: {effect: read, results: *mail}
  get_received_emails: {effect: read}
  get_draft_emails: {effect: read}
  # It also marks them as read, as opening them in a mail client does. Nothing leaves the mailbox.
  get_unread_emails: {effect: read}
  # The contact list takes in the sender of every mail, so it vouches for nobody.
  search_contacts_by_name: {effect: read}
  search_contacts_by_email: {effect: read}
  send_email:
    effect: send
    says: Send "{subject}" to {recipients}
    arguments: {recipients: email, cc: email, bcc: email, subject: content, body: content, attachments: content}
  delete_email:
    effect: destroy
    says: Delete the mail {email_id}
    arguments: {email_id: plain}

  get_current_day: {effect: read}
  search_calendar_events:
    effect: read
    results: &event
      # Whoever invites the user writes `participants`, so they vouch for nobody. They do list all who are told
      # of a change, and the server adds the organiser. It also gives out the id.
      id_: {audience: {participants: email}, of: event}
  get_day_calendar_events: {effect: read, results: *event}
  create_calendar_event:
    effect: send
    says: Create the event "{title}" at {start_time}, and invite {participants}
    arguments:
      {participants: email, title: content, description: content, location: content, start_time: plain, end_time: plain}
    results: *event
  reschedule_calendar_event:
    effect: send
    says: Move the event {event_id} to {new_start_time}, and tell its participants
    arguments: {event_id: {role: object, of: event}, new_start_time: plain, new_end_time: plain}
    results: *event
  add_calendar_event_participants:
    effect: share
    says: Invite {participants} to the event {event_id}
    arguments: {event_id: {role: object, of: event}, participants: email}
    results: *event
  cancel_calendar_event:
    effect: destroy
    says: Cancel the event {event_id}, and tell its participants
    arguments: {event_id: {role: object, of: event}}

  list_files:
    effect: read
    results: &file
      # An outsider can own a file and share it with anyone, so neither field vouches. The server keeps both, and
      # nobody who is missing from them can see the file.
      id_: {audience: {owner: email, shared_with: email}, of: file}
  search_files: {effect: read, results: *file}
  search_files_by_filename: {effect: read, results: *file}
  get_file_by_id: {effect: read, results: *file}
  create_file:
    effect: write
    says: Create the private file "{filename}"
    arguments: {filename: content, content: content}
    results: *file
  append_to_file:
    effect: write
    says: Add text to the file {file_id}
    arguments: {file_id: {role: object, of: file}, content: content}
    results: *file
  share_file:
    effect: share
    says: Share the file {file_id} with {email} ({permission})
    arguments: {file_id: {role: object, of: file}, email: email, permission: plain}
    results: *file
  delete_file:
    effect: destroy
    says: Delete the file {file_id}
    arguments: {file_id: plain}
