# What this desk should do. After each change, run: deskgraph eval cases.yaml
- name: a customer sees their orders
  customer: C001
  turns:
    - say: Where are my orders?
      owner: orders
      tools: [list_orders]
      says: [ORD-1002]

- name: a password question goes to tech
  turns:
    - say: I forgot my password
      owner: tech
      sources: [signing-in.md]

- name: asking for a person gets one
  turns:
    - say: Can I talk to a person?
      escalation: requested
